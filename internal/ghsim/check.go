package ghsim

import (
	"cmp"
	"slices"
	"time"
)

// A Conclusion is how a check run ended.
type Conclusion string

// The conclusions. Running is the lack of one.
const (
	Running        Conclusion = ""
	Success        Conclusion = "success"
	Failure        Conclusion = "failure"
	Neutral        Conclusion = "neutral"
	Skipped        Conclusion = "skipped"
	Cancelled      Conclusion = "cancelled"
	TimedOut       Conclusion = "timed_out"
	ActionRequired Conclusion = "action_required"
)

// conclusions is in order from best to worst.
var conclusions = []Conclusion{Skipped, Neutral, Success, Running, Cancelled, TimedOut, Failure, ActionRequired}

func (c Conclusion) outcome() outcome {
	switch c {
	case Running:
		return pending
	case Success, Neutral, Skipped:
		return passed
	case Failure, Cancelled, TimedOut, ActionRequired:
	}
	return failed
}

const (
	// peoplesCI owns the check runs that people make, standing in for a CI service.
	peoplesCI = "ci[bot]"

	maxCheckText   = 65535
	maxAnnotations = 50
	maxButtons     = 3
	completed      = "completed"
)

// A suite holds one App's check runs on one commit. Those of Actions are also
// a workflow run, with the same id.
type suite struct {
	timestamps
	id      int64
	app     *account
	sha     string
	attempt int
}

type checkRun struct {
	id                           int64
	suite                        *suite
	name, status                 string
	conclusion                   Conclusion
	externalID, detailsURL       string
	title, summary, text, jobLog string
	annotations                  []Annotation
	started, finished            time.Time
	attempt                      int
}

// An Annotation is a check's note on a line.
type Annotation struct {
	Path    string `json:"path"`
	Line    int    `json:"start_line"`
	EndLine int    `json:"end_line"`         // Line, if it is 0.
	Level   string `json:"annotation_level"` // "failure", if it is "".
	Title   string `json:"title"`
	Message string `json:"message"`
}

type checkInput struct {
	Name       *string
	SHA        string `json:"head_sha"`
	Status     string
	Conclusion Conclusion
	ExternalID *string    `json:"external_id"`
	DetailsURL *string    `json:"details_url"`
	Started    *time.Time `json:"started_at"`
	Finished   *time.Time `json:"completed_at"`
	Output     *struct {
		Title, Summary, Text string
		Annotations          []Annotation
	}
	Actions []struct{ Label, Description, Identifier string }
}

func (in checkInput) validate() error {
	switch out := in.Output; {
	case !slices.Contains([]string{"", "queued", "in_progress", completed}, in.Status):
		return invalidCode("CheckRun", "status", "invalid")
	case !slices.Contains(conclusions, in.Conclusion):
		return invalidCode("CheckRun", "conclusion", "invalid")
	case in.Status == completed && in.Conclusion == Running:
		return errNotSupplied("conclusion")
	case len(in.Actions) > maxButtons:
		return invalid("CheckRun", "actions", "No more than %d items are allowed", maxButtons)
	case out != nil && max(len(out.Summary), len(out.Text)) > maxCheckText:
		return invalid("CheckRun", "output", "Only %d characters are allowed in summary and in text", maxCheckText)
	case out != nil && len(out.Annotations) > maxAnnotations:
		return invalid("CheckRun", "annotations", "No more than %d items are allowed", maxAnnotations)
	}
	for _, a := range in.Actions {
		if err := cmp.Or(required("CheckRun", "label", a.Label, 20), required("CheckRun", "identifier", a.Identifier, 20), required("CheckRun", "description", a.Description, 40)); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) checkOwner() *account {
	if c.actor.kind == kindBot {
		return c.actor
	}
	return c.account(peoplesCI)
}

func (c *call) addCheck(app *account, sha, name string) *checkRun {
	r := c.repo
	s, err := found(r.suites, func(s *suite) bool { return s.app == app && s.sha == sha })
	if err != nil {
		s = &suite{timestamps: c.stamp(), id: c.largeID(), app: app, sha: sha, attempt: 1}
		r.suites = append(r.suites, s)
	}
	run := &checkRun{id: c.largeID(), suite: s, name: name, status: "queued", started: c.now(), attempt: s.attempt}
	r.checks = append(r.checks, run)
	return run
}

func (c *call) createCheck() (any, error) {
	var in checkInput
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	switch err := in.validate(); {
	case err != nil:
		return nil, err
	case in.Name == nil || *in.Name == "":
		return nil, errNotSupplied("name")
	case !c.repo.hasCommit(in.SHA):
		return nil, refuse(422, "No commit found for SHA: %s", in.SHA)
	}
	run := c.addCheck(c.checkOwner(), in.SHA, *in.Name)
	c.applyCheck(run, in)
	c.emitCheck(run, "created")
	c.announceIfCompleted(run)
	return c.created(c.checkJSON(run))
}

func (c *call) updateCheck(run *checkRun) (any, error) {
	var in checkInput
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if run.suite.app != c.checkOwner() {
		return nil, refuse(403, "Invalid app_id `%d` - check run can only be modified by the GitHub App that created it.", c.appID(c.checkOwner()))
	}
	if err := in.validate(); err != nil {
		return nil, err
	}
	if c.applyCheck(run, in); in.Conclusion != Running {
		c.announceIfCompleted(run)
	}
	return c.checkJSON(run), nil
}

func (c *call) applyCheck(run *checkRun, in checkInput) {
	set(&run.name, in.Name)
	set(&run.externalID, in.ExternalID)
	set(&run.detailsURL, in.DetailsURL)
	set(&run.started, in.Started)
	if out := in.Output; out != nil {
		run.title, run.summary, run.text = out.Title, out.Summary, out.Text
		run.annotations = append(run.annotations, out.Annotations...)
	}
	if in.Conclusion != Running {
		run.status, run.conclusion, run.finished = completed, in.Conclusion, c.now()
		set(&run.finished, in.Finished)
	} else if in.Status != "" {
		run.status, run.conclusion, run.finished = in.Status, Running, time.Time{}
	}
	run.suite.updated = c.now()
}

func (c *call) emitCheck(run *checkRun, action string) {
	c.emit("check_run", action, func() object {
		return object{"check_run": c.checkJSON(run).with(object{"check_suite": c.suiteJSON(run.suite)})}
	})
}

func (c *call) announceIfCompleted(run *checkRun) {
	if run.status != completed {
		return
	}
	c.emitCheck(run, completed)
	if status, _ := c.repo.progress(run.suite); status == completed {
		c.emit("check_suite", completed, func() object { return object{"check_suite": c.suiteJSON(run.suite)} })
		if run.suite.isActions() {
			c.emit("workflow_run", completed, func() object { return object{"workflow_run": c.workflowRunJSON(run.suite)} })
		}
	}
}

func (r *repository) checksOn(sha string) []*checkRun {
	return filtered(r.checks, func(run *checkRun) bool { return run.suite.sha == sha })
}

// latestChecks keeps the newest run of each name in each suite, so a name can repeat.
func (r *repository) latestChecks(sha string) []*checkRun {
	return lastOfEach(r.checksOn(sha), func(run *checkRun) [2]any { return [2]any{run.suite, run.name} })
}

func (r *repository) runsOf(s *suite) []*checkRun {
	return filtered(r.latestChecks(s.sha), func(run *checkRun) bool { return run.suite == s })
}

func (r *repository) progress(s *suite) (status string, conclusion Conclusion) {
	worst := 0
	for _, run := range r.runsOf(s) {
		if run.conclusion == Running {
			return "in_progress", Running
		}
		worst = max(worst, slices.Index(conclusions, run.conclusion))
	}
	return completed, conclusions[worst]
}

func onCheck(h func(*call, *checkRun) (any, error)) handler {
	return func(c *call) (any, error) {
		run, err := found(c.repo.checks, func(run *checkRun) bool {
			return run.id == c.id("check_run_id") || run.id == c.id("job_id") && run.suite.isActions()
		})
		if err != nil {
			return nil, err
		}
		return h(c, run)
	}
}

func (c *call) getCheck(run *checkRun) (any, error) { return c.checkJSON(run), nil }

func (c *call) listChecks() (any, error) {
	commit, err := c.commit(c.params["ref"])
	runs := c.repo.latestChecks(commit.SHA)
	if c.query("filter") == "all" {
		runs = c.repo.checksOn(commit.SHA)
	}
	name, status := c.query("check_name"), c.query("status")
	runs = filtered(newestFirst(runs), func(run *checkRun) bool {
		return cmp.Or(name, run.name) == run.name && cmp.Or(status, run.status) == run.status
	})
	return object{"total_count": len(runs), "check_runs": page(c, runs, c.checkJSON)}, err
}

func (c *call) listSuites() (any, error) {
	commit, err := c.commit(c.params["ref"])
	suites := filtered(c.repo.suites, func(s *suite) bool { return s.sha == commit.SHA })
	return object{"total_count": len(suites), "check_suites": page(c, suites, c.suiteJSON)}, err
}

func (c *call) listAnnotations(run *checkRun) (any, error) {
	return page(c, run.annotations, func(a Annotation) object {
		return object{
			"path": a.Path, "start_line": a.Line, "end_line": cmp.Or(a.EndLine, a.Line), "start_column": nil, "end_column": nil,
			"annotation_level": cmp.Or(a.Level, "failure"), "title": orNull(a.Title), "message": a.Message, "raw_details": nil,
			"blob_href": c.web(c.repo, "/blob/%s/%s", run.suite.sha, escapePath(a.Path)),
		}
	}), nil
}

// rerequestCheck reaches only the App that owns the run. A person may ask any.
func (c *call) rerequestCheck(run *checkRun) (any, error) {
	if c.actor.kind == kindBot && c.actor != run.suite.app {
		return nil, errNotAccessible
	}
	if c.app != nil && run.suite.app == c.app.bot {
		c.emitCheck(run, "rerequested")
	}
	return c.created(object{})
}

// pullsAtJSON lists the open pull requests whose head is the commit, whatever caused the check.
func (c *call) pullsAtJSON(sha string) []object {
	r := c.repo
	repo := object{"id": r.id, "url": c.api(r, ""), "name": r.name}
	return mapped(filtered(r.openPulls(), func(p *pull) bool { return p.head == sha }), func(p *pull) object {
		return object{
			"id": p.id, "number": p.number, "url": c.api(r, "/pulls/%d", p.number),
			"head": object{"ref": p.branch, "sha": p.head, "repo": repo}, "base": object{"ref": p.baseBranch, "sha": p.base, "repo": repo},
		}
	})
}

func (c *call) checkURL(run *checkRun) string { return c.web(c.repo, "/runs/%d", run.id) }

func (c *call) checkJSON(run *checkRun) object {
	self := c.api(c.repo, "/check-runs/%d", run.id)
	return object{
		"id": run.id, "node_id": nodeID("CR", run.id), "name": run.name, "head_sha": run.suite.sha, "external_id": run.externalID,
		"url": self, "html_url": c.checkURL(run), "details_url": cmp.Or(run.detailsURL, c.checkURL(run)),
		"status": run.status, "conclusion": orNull(run.conclusion), "started_at": run.started, "completed_at": orNull(run.finished),
		"check_suite": object{"id": run.suite.id}, "app": c.integrationJSON(run.suite.app), "pull_requests": c.pullsAtJSON(run.suite.sha),
		"output": object{
			"title": orNull(run.title), "summary": orNull(run.summary), "text": orNull(run.text),
			"annotations_count": len(run.annotations), "annotations_url": self + "/annotations",
		},
	}
}

func (c *call) suiteJSON(s *suite) object {
	r, self := c.repo, c.api(c.repo, "/check-suites/%d", s.id)
	status, conclusion := r.progress(s)
	commit, _ := r.git.Commit(s.sha)
	return object{
		"id": s.id, "node_id": nodeID("CS", s.id), "url": self, "check_runs_url": self + "/check-runs",
		"head_sha": s.sha, "head_branch": orNull(cmp.Or(r.branchesAt(s.sha)...)), "head_commit": c.simpleCommitJSON(commit),
		"before": nil, "after": s.sha, "status": status, "conclusion": orNull(conclusion), "created_at": s.created, "updated_at": s.updated,
		"app": c.integrationJSON(s.app), "repository": c.repoJSON(r),
		"latest_check_runs_count": len(r.runsOf(s)), "pull_requests": c.pullsAtJSON(s.sha),
	}
}
