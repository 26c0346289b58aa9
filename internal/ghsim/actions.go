package ghsim

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

// Actions is the bot of GitHub Actions. Its check runs are also jobs.
const Actions Login = "github-actions[bot]"

const (
	workflowName = "CI"
	downloadLife = time.Minute
)

// A Build asks a repository's CI for its verdict on a commit.
type Build struct {
	SHA    string
	Branch string
	Rerun  string // The job that someone asked to run again, or "" for a push.
}

// A download is a job's log behind a short-lived link.
type download struct {
	text    []byte
	expires time.Time
}

func (s *suite) isActions() bool { return s.app.login == string(Actions) }

func (c *call) startBuild(b Build) {
	if ci := c.repo.ci; ci != nil {
		c.later(func() { ci(b) })
	}
}

// reportJob finishes the job of that name that is under way, or else adds one.
func (c *call) reportJob(sha, name string, conclusion Conclusion, log string, notes []Annotation) {
	run, err := found(c.repo.latestChecks(sha), func(run *checkRun) bool {
		return run.suite.isActions() && run.name == name && run.conclusion == Running
	})
	isNew := err != nil
	if isNew {
		run = c.addCheck(c.account(string(Actions)), sha, name)
	}
	run.jobLog, run.annotations = log, notes
	c.applyCheck(run, checkInput{Status: "in_progress", Conclusion: conclusion})
	if isNew {
		c.emitCheck(run, "created")
	}
	c.announceIfCompleted(run)
}

func (c *call) redirectToLog(job *checkRun) (any, error) {
	if job.status != completed {
		return nil, errNotFound
	}
	// Actions starts a log with a byte-order mark, and each line with the time.
	text := []byte("\uFEFF")
	for line := range strings.Lines(job.jobLog) {
		text = fmt.Appendf(text, "%s %s", job.finished.Format("2006-01-02T15:04:05.0000000Z"), line)
	}
	secret := rand.Text()
	c.downloads[secret] = download{text, c.now().Add(downloadLife)}
	return c.redirect(c.url + "/_logs/" + secret)
}

// downloadLog stands for the storage service, which refuses GitHub's tokens.
func (c *call) downloadLog() (any, error) {
	d, ok := c.downloads[c.params["secret"]]
	if !ok || c.now().After(d.expires) || c.token != nil {
		return nil, refuse(403, "Server failed to authenticate the request.")
	}
	return document{"text/plain; charset=utf-8", d.text}, nil
}

func (c *call) rerun(s *suite, wanted func(*checkRun) bool) (any, error) {
	if status, _ := c.repo.progress(s); status != completed {
		return nil, refuse(403, "The workflow run containing this job is already running")
	}
	jobs := filtered(c.repo.runsOf(s), wanted)
	if len(jobs) == 0 {
		return nil, refuse(403, "Only jobs from the current attempt can be re-run")
	}
	s.attempt++
	actions := &call{Sim: c.Sim, repo: c.repo, actor: s.app}
	for _, old := range jobs {
		actions.emitCheck(actions.addCheck(s.app, s.sha, old.name), "created")
		c.startBuild(Build{SHA: s.sha, Branch: cmp.Or(c.repo.branchesAt(s.sha)...), Rerun: old.name})
		if c.repo.ci == nil { // With no CI to say otherwise, the same code gives the same result.
			c.later(func() {
				c.update(func() { actions.reportJob(s.sha, old.name, old.conclusion, old.jobLog, old.annotations) })
			})
		}
	}
	return c.created(object{})
}

func (c *call) rerunJob(job *checkRun) (any, error) {
	return c.rerun(job.suite, func(run *checkRun) bool { return run == job })
}

func (c *call) rerunFailedJobs(s *suite) (any, error) {
	return c.rerun(s, func(run *checkRun) bool { return run.conclusion.outcome() == failed })
}

func onWorkflowRun(h func(*call, *suite) (any, error)) handler {
	return func(c *call) (any, error) {
		s, err := found(c.repo.suites, func(s *suite) bool { return s.isActions() && s.id == c.id("run_id") })
		if err != nil {
			return nil, err
		}
		return h(c, s)
	}
}

func (c *call) getJob(job *checkRun) (any, error) { return c.jobJSON(job), nil }

func (c *call) getWorkflowRun(s *suite) (any, error) { return c.workflowRunJSON(s), nil }

func (c *call) listWorkflowRuns() (any, error) {
	runs := filtered(newestFirst(c.repo.suites), func(s *suite) bool { return s.isActions() && cmp.Or(c.query("head_sha"), s.sha) == s.sha })
	return object{"total_count": len(runs), "workflow_runs": page(c, runs, c.workflowRunJSON)}, nil
}

func (c *call) listJobs(s *suite) (any, error) {
	jobs := c.repo.runsOf(s)
	return object{"total_count": len(jobs), "jobs": page(c, jobs, c.jobJSON)}, nil
}

func (c *call) jobJSON(job *checkRun) object {
	r, s := c.repo, job.suite
	return object{
		"id": job.id, "node_id": nodeID("CR", job.id), "name": job.name, "run_id": s.id, "run_attempt": job.attempt,
		"url": c.api(r, "/actions/jobs/%d", job.id), "run_url": c.api(r, "/actions/runs/%d", s.id),
		"html_url": c.checkURL(job), "check_run_url": c.api(r, "/check-runs/%d", job.id),
		"head_sha": s.sha, "head_branch": orNull(cmp.Or(r.branchesAt(s.sha)...)), "workflow_name": workflowName,
		"status": job.status, "conclusion": orNull(job.conclusion), "labels": []string{},
		"created_at": job.started, "started_at": job.started, "completed_at": orNull(job.finished),
		"runner_id": nil, "runner_name": nil, "runner_group_id": nil, "runner_group_name": nil,
	}
}

func (c *call) workflowRunJSON(s *suite) object {
	r, o := c.repo, c.suiteJSON(s)
	self := c.api(r, "/actions/runs/%d", s.id)
	delete(o, "app")
	return o.linked(self, "jobs", "logs", "cancel", "rerun", "artifacts").with(object{
		"node_id": nodeID("WFR", s.id), "name": workflowName, "display_title": workflowName, "event": "push",
		"run_number": 1, "run_attempt": s.attempt, "path": workflowsFolder + "/ci.yml", "workflow_id": r.id,
		"check_suite_id": s.id, "check_suite_url": o["url"], "head_repository": o["repository"],
		"url": self, "html_url": c.web(r, "/actions/runs/%d", s.id), "workflow_url": c.api(r, "/actions/workflows/%d", r.id),
	})
}
