package ghsim_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ralph/internal/ghsim"
)

func TestChecksAndStatuses(t *testing.T) {
	w := newWorld(t)
	head := w.openPull("")
	combined := func() string {
		r := w.get("/commits/" + head + "/status")
		return r.at("state") + r.at("total_count")
	}
	const rollup = `pullRequest(number: 1) {commits(last: 1) {nodes {commit {statusCheckRollup {state contexts {totalCount}}}}}}`
	const path = "pullRequest.commits.nodes.0.commit.statusCheckRollup"
	w.equal(combined()+w.ask(rollup).at(path), "pending0null")
	w.want(403, w.app, "POST "+shop+"/statuses/"+head, fields{"state": "success"})
	w.want(201, "writer", "POST "+shop+"/statuses/"+head, fields{"state": "pending", "context": "lint"})
	w.repo.Status(head, "lint", ghsim.StateError, "Broke")
	w.equal(combined()+w.get("/commits/ralph/1-names/statuses").at("#"), "failure12")

	run := "/check-runs/" + w.want(201, "writer", "POST "+shop+"/check-runs", fields{"name": "test", "head_sha": head}).at("id")
	w.want(403, w.app, "PATCH "+shop+run, fields{"conclusion": "success"})
	w.want(200, "writer", "PATCH "+shop+run, fields{"conclusion": "failure", "output": fields{"title": "Red", "summary": "One failed",
		"annotations": []fields{{"path": "name.txt", "start_line": 5, "end_line": 5, "annotation_level": "failure", "message": "Digit"}}}})
	w.wantEvents("status", "status", "check_run.created", "check_run.completed", "check_suite.completed")
	w.equal(w.get(run+"/annotations").at("0.message")+w.get(run).at("pull_requests.0.number"), "Digit1")

	mine := fields{"name": "test", "head_sha": head, "conclusion": "success"}
	w.want(201, w.app, "POST "+shop+"/check-runs", mine)
	w.want(201, w.app, "POST "+shop+"/check-runs", mine)
	runs := "/commits/" + head + "/check-runs"
	w.equal(w.get(runs).at("total_count")+w.get(runs+"?filter=all").at("total_count")+w.get("/commits/"+head+"/check-suites").at("total_count"), "232")
	w.equal(w.ask(rollup).at(path), `{"contexts":{"totalCount":4},"state":"FAILURE"}`)
	mine["output"] = fields{"title": "Long", "summary": strings.Repeat("é", 40000)}
	w.refused(422, "65535", w.app, "POST "+shop+"/check-runs", mine)
}

func TestJobsHaveLogsAndRunAgain(t *testing.T) {
	w := newWorld(t)
	w.repo.Check("main", "test", ghsim.Failure, "--- FAIL: TestName\n")
	w.repo.Check("main", "slow", ghsim.Running, "")
	job := fmt.Sprint("/actions/jobs/", w.repo.Checks("main")[0].ID)
	link := "GET " + w.want(302, w.app, "GET "+shop+job+"/logs", nil).header.Get("Location")
	w.want(403, w.app, link, nil)
	w.contains(w.want(200, "", link, nil).body, "Z --- FAIL: TestName\n")
	w.advance(2 * time.Minute)
	w.want(403, "", link, nil)

	w.refused(403, "already running", w.app, "POST "+shop+job+"/rerun", nil)
	w.repo.Check("main", "slow", ghsim.Success, "")
	w.want(201, w.app, "POST "+shop+job+"/rerun", fields{})
	w.await(func() bool { return w.repo.Checks("main")[2].Conclusion == ghsim.Failure })

	w.repo.CI(func(b ghsim.Build) { w.repo.Check(b.SHA, "test", ghsim.Success, b.Branch+b.Rerun) })
	run := "/actions/runs/" + w.get(job).at("run_id")
	w.want(201, w.app, "POST "+shop+run+"/rerun-failed-jobs", fields{})
	w.await(func() bool { return w.repo.Checks("main")[3].Conclusion == ghsim.Success })
	w.equal(w.get(run).at("run_attempt")+w.get(run+"/jobs").at("total_count")+w.get("/actions/runs").at("workflow_runs.0.conclusion"), "32success")

	head := w.repo.As(ghsim.Writer).Push("work", "More", ghsim.Files{"a": "a"})
	w.await(func() bool { return len(w.repo.Checks(head)) == 1 })
}
