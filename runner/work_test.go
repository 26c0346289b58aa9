package runner

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/git/gittest"
	"ralph/internal/iteration"
)

func TestATaskBecomesOneCommit(t *testing.T) {
	g := newRig(t, files{"name.go": "old\n"})
	g.job.Order.Config.Gate = []string{`echo "$RALPH_BASE_SHA" >"$OUT/base"; echo all is well`}
	g.job.Order.Goal = strings.Repeat("a long goal ", 100_000)
	a := g.run(`cp "$RALPH_JOB" "$OUT/job"; cat >"$OUT/prompt"; echo thinking aloud
		echo new >name.go; git commit -qam mine; git switch -qc other; git init -q nested; echo n >nested/n`+done, iteration.Landed)

	g.equal("the commit", g.Remote("log", "--format=%H %P %an%n%B", "main.."+branch),
		fmt.Sprintf("%s %s ralph[bot]\nfeat(ralph): reject empty names\n\nRalph-Iteration: 4\nRalph-Task: t3", a.Change.Commit, a.Parent))
	g.equal("the files", g.paths(), "name.go nested/n")
	g.equal("finished", joined(a.Finished), "k3")
	g.equal("the evidence", string(a.Evidence.Grade), "gated")
	g.equal("RALPH_BASE_SHA", g.left("base"), g.Head("main"))
	g.equal("the saves", fmt.Sprint(g.saves[0].Verdict, " ", g.saves[1].Verdict, " ", len(g.saves)), "unjudged accepted 2")
	g.contains("the job file", g.left("job"), `"role":"implement"`, `"iteration":4`, `"task":{"id":"t3"`, `"title":"Reject empty names"`)
	g.contains("the prompt", g.left("prompt"), g.job.Order.Goal, "## Task t3")
	g.contains("the log", g.log.String(), "thinking aloud", "all is well", "Landed")
	g.contains("the attempt", a.Tail+a.Change.Diff+a.Gate.Output, "thinking aloud", "-old\n+new", "all is well")
}

func TestWhatEachResultEarns(t *testing.T) {
	const change = "echo x >new"
	for name, c := range map[string]struct {
		script   string
		verdict  iteration.Verdict
		finished string
		grade    iteration.Grade
		status   iteration.Status
		kept     bool
	}{
		"partial":             {change + says(`{"status":"partial"}`), iteration.Landed, "", iteration.Gated, iteration.Partial, false},
		"no result":           {change, iteration.Landed, "", iteration.Gated, iteration.Partial, false},
		"broken JSON":         {change + says(`{"status":"done"`), iteration.Landed, "", iteration.Gated, iteration.Partial, false},
		"unknown status":      {change + says(`{"status":"complete"}`), iteration.Landed, "", iteration.Gated, iteration.Partial, false},
		"a link":              {`echo '{"status":"done"}' >new; ln -s "$PWD/new" "$RALPH_RESULT"`, iteration.Landed, "", iteration.Gated, iteration.Partial, false},
		"a FIFO":              {`mkfifo "$RALPH_RESULT"`, iteration.Unchanged, "", "", "", false},
		"too large":           {done + `head -c 1100000 /dev/zero | tr '\0' ' ' >>"$RALPH_RESULT"`, iteration.Unchanged, "", "", "", false},
		"a promise":           {`echo '<promise>COMPLETE</promise>'`, iteration.Unchanged, "", "", "", false},
		"done with no change": {done, iteration.Unchanged, "k3", iteration.WasAlreadyDone, iteration.Done, false},
		"already done":        {says(`{"status":"already_done"}`), iteration.Unchanged, "k3", iteration.WasAlreadyDone, iteration.AlreadyDone, false},
		"reported":            {says(`{"status":"reported"}`), iteration.Unchanged, "k3", iteration.WasOnlyReported, iteration.Reported, false},
		"green tests first":   {change + says(`{"status":"test_first"}`), iteration.Landed, "k3", iteration.Gated, iteration.TestFirst, false},
		"no tests first":      {says(`{"status":"test_first"}`), iteration.Unchanged, "", "", iteration.TestFirst, false},
		"blocked":             {change + says(`{"status":"blocked"}`), iteration.Unchanged, "", "", iteration.Blocked, true},
		"a red gate":          {"touch broken" + done, iteration.GateFailed, "", "", iteration.Done, true},
		"a crash":             {change + done + "exit 3", iteration.Failed, "", "", iteration.Done, true},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, nil)
			a := g.run(c.script, c.verdict)
			g.equal("the attempt", fmt.Sprintln(joined(a.Finished), a.Evidence.Grade, a.Result.Status, a.Change.Bundle != nil), fmt.Sprintln(c.finished, c.grade, c.status, c.kept))
		})
	}
}

func TestABareDoneWithNoChangeEarnsNoTick(t *testing.T) {
	g := newRig(t, nil)
	bare := says(`{"status":"done"}`)
	a := g.run(bare, iteration.Unchanged)
	g.equal("the tick and its evidence", joined(a.Finished)+string(a.Evidence.Grade), "")
	g.contains("the notes", joined(a.Notes), "`done` was refused", "`already_done`")
	g.equal("with a change", joined(g.run("touch new"+bare, iteration.Landed).Finished), "k3")
}

func TestACommitThatEarnedNoTickSaysSo(t *testing.T) {
	g := newRig(t, nil)
	a := g.run("touch new", iteration.Landed)
	g.contains("the attempt", a.Reason+joined(a.Notes), "without a tick", "RALPH_RESULT")
}

func TestAlreadyDoneNeedsAGreenGate(t *testing.T) {
	g := newRig(t, files{"broken": ""})
	g.equal("finished", joined(g.run(says(`{"status":"already_done"}`), iteration.GateFailed).Finished), "")
	g.run(says(`{"status":"reported"}`), iteration.Unchanged)
}

func TestWithNoGateATaskIsUnverified(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Config.Gate = nil
	g.equal("the evidence", string(g.run("touch new"+done, iteration.Landed).Evidence.Grade), "unverified")
}

func TestABatchTicksWhatTheAgentNames(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Tasks = []iteration.Task{{ID: "T001", Key: "a"}, {ID: "T002", Key: "b"}, {ID: "T003", Key: "c"}}
	a := g.run("touch one"+says(`{"status":"partial","finished":["T002","T001","T009"]}`), iteration.Landed)
	g.equal("finished", joined(a.Finished), "a b")
	g.equal("the trailers", g.Remote("log", "-1", "--format=%(trailers:key=Ralph-Task,valueonly)", branch), "T001\nT002")
	g.equal("finished", joined(g.run("touch two"+done, iteration.Landed).Finished), "a b c")
}

func TestFindingsAreClosedOnlyByAChangeOrAnAnswer(t *testing.T) {
	g := newRig(t, nil)
	g.fix(iteration.Finding{ID: "f1", Source: iteration.Thread}, iteration.Finding{ID: "f2", Source: iteration.Thread})
	outcomes := func(a iteration.Attempt) (text string) {
		for _, r := range a.Result.Findings {
			text += fmt.Sprintf("%s %s;", r.ID, r.Outcome)
		}
		return text
	}
	both := says(`{"status":"done","findings":[{"id":"f1","outcome":"fixed"},{"id":"f2","outcome":"answered"},{"id":"f9","outcome":"fixed"}]}`)

	a := g.run(both, iteration.Unchanged)
	g.equal("with no change", outcomes(a), "f2 answered;")
	g.contains("the notes", joined(a.Notes), "`fixed` was refused for f1")
	g.equal("done with no change", outcomes(g.run(done, iteration.Unchanged)), "")
	g.equal("with a change", outcomes(g.run("touch one"+both, iteration.Landed)), "f1 fixed;f2 answered;")
	g.equal("the message", g.Remote("log", "-1", "--format=%B", branch), "fix(ralph): address findings\n\nRalph-Iteration: 4\nRalph-Finding: f1")
	g.equal("done with a change", outcomes(g.run("touch two"+done, iteration.Landed)), "f1 fixed;f2 fixed;")
}

func TestTheGateSeesOnlyWhatIsCommitted(t *testing.T) {
	g := newRig(t, files{".gitignore": "ignored\n"})
	g.job.Order.Config.Gate = []string{`test -e ignored || test -e "$HOME/planted"`}
	g.run(`touch new ignored "$HOME/planted"`+done, iteration.GateFailed)
}

func TestTheGateIsDetectedFromTheBase(t *testing.T) {
	g := newRig(t, files{"scripts/gate.sh": "#!/bin/sh\ntest ! -e broken\n"})
	g.job.Order.Config.Gate = nil
	g.Git("rm", "-q", "scripts/gate.sh")
	g.Push(branch, files{"Makefile": "test:\n\ttrue\n"})
	g.contains("the gate", joined(g.run("touch broken"+done, iteration.GateFailed).Gate.Commands), "scripts/gate.sh")
}

func TestWhatSetupLeavesIsNotCommitted(t *testing.T) {
	g := newRig(t, files{"tracked": "1\n"})
	g.job.Order.Config.Setup = []string{"echo s >untouched; echo s >edited; echo s >>tracked"}
	g.run("test -e untouched"+done, iteration.Unchanged)
	g.run("echo more >>edited"+done, iteration.Landed)
	g.equal("the files", g.paths()+" "+g.file("tracked"), "edited tracked 1")
}

func TestAnAgentMayMendSetup(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Config.Setup = []string{"cat manifest"}
	g.run(`grep -q 'Setup failed'; touch manifest`+done, iteration.Landed)
}

func TestRejectedWorkIsCarriedUntilItIsGreen(t *testing.T) {
	g := newRig(t, files{"shared": "1\n"})
	g.job.Order.Config.Gate = []string{`test "$(ls mended* | wc -l)" -ge 3`}
	const mend = `touch "mended$(ls | wc -l)"`
	g.carry(g.run(mend+done, iteration.GateFailed))
	g.Push("main", files{"theirs": "x"})
	g.carry(g.run(`grep -q "earlier attempt's change"; git diff HEAD --name-only | grep -q mended;`+mend+done, iteration.GateFailed))
	g.run(mend+done, iteration.Landed)
	g.equal("the branch", g.commits()+" "+g.paths(), "1 mended1 mended3 mended4 shared theirs")
}

func TestCarriedWorkThatConflictsIsDropped(t *testing.T) {
	g := newRig(t, files{"shared": "1\n"})
	g.carry(g.run("echo mine >shared; touch broken"+says(`{"status":"test_first"}`), iteration.GateFailed))
	g.job.Order.Carried = []iteration.Task{{ID: "t2", Key: "k2"}}
	g.Push(branch, files{"shared": "theirs\n"})
	a := g.run(`grep -q 'started clean'; touch new`+done, iteration.Landed)
	g.equal("the outcome", g.paths()+" "+joined(a.Finished), "new shared k3")
}

func TestTestsFirstLandWithTheTaskThatTurnsThemGreen(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Config.Gate = []string{"test ! -e test_name.py || test -e name.py"}
	red := g.run(`printf 'def test_name():\n    assert name()\n' >test_name.py`+says(`{"status":"test_first"}`), iteration.GateFailed)
	g.carry(red)
	g.job.Order.Carried, g.job.Order.Tasks = g.job.Order.Tasks, []iteration.Task{{ID: "t4", Key: "k4", Title: "Make it pass"}}

	g.equal("the rule", string(g.run("rm test_name.py; touch name.py"+done, iteration.Objected).Objections[0].Rule), "test_removed")
	g.equal("the rule", string(g.run("rm test_name.py"+done, iteration.Objected).Objections[0].Rule), "test_removed")
	a := g.run("echo 'x = 1' >name.py"+done, iteration.Landed)
	g.equal("the outcome", fmt.Sprint(g.commits(), " ", g.paths(), a.Finished, a.Evidence.Grade), "1 name.py test_name.py[k3 k4]proved")
}

func TestAHeldChangeLandsOnlyAsItWasApproved(t *testing.T) {
	g := newRig(t, nil)
	held := g.run("mkdir .github; echo x >.github/ci.yml"+done, iteration.Objected)
	g.contains("the held change", fmt.Sprint(held.Objections, held.Change.Diff), "protected", "+++ b/.github/ci.yml")
	g.carry(held)
	g.job.Order.Role, g.job.Order.Approved = iteration.Release, "another tree"
	g.run(noAgent, iteration.Objected)

	g.job.Order.Approved = held.Change.Tree
	g.Push("main", files{"moved": "x"})
	a := g.run(noAgent, iteration.Landed)
	g.equal("the outcome", fmt.Sprint(a.Change.Tree, a.Finished, a.Change.Subject), held.Change.Tree+"[k3]feat(ralph): reject empty names")

	g.Remote("branch", "-D", branch)
	g.Push(branch, files{"theirs": "x"})
	if again := g.run(noAgent, iteration.Objected); again.Change.Tree == held.Change.Tree {
		t.Error("a replayed change has the approved tree")
	}
}

func TestProofCanBeRequired(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Config.Proof = config.ProofRequire
	g.equal("the rule", string(g.run("echo 'x = 1' >name.py"+done, iteration.Objected).Objections[0].Rule), "unproved")
	g.fix(iteration.Finding{ID: "f1", Source: iteration.Request})
	g.run("echo 'x = 1' >name.py"+done, iteration.Landed)
}

func TestASecretIsNeverKeptOrShown(t *testing.T) {
	token := "ghp_" + "R7mQx2LbV9tKp4ZsW1cYh8NdF3gJe6UaB5oT"
	key := "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
	for name, c := range map[string]struct{ secret, content string }{
		"a token":       {token, token},
		"a private key": {key, "-----BEGIN " + "PRIVATE KEY-----\n" + key + "\n" + key + "\n-----END PRIVATE KEY-----"},
		"Ralph's own":   {"made-up webhook secret", "made-up webhook secret"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, nil)
			g.opts.Secrets = []string{"made-up webhook secret"}
			leak := "echo '" + c.content + "' >settings" + says(fmt.Sprintf(`{"status":"done","summary":%q}`, c.content))
			objected := g.run(leak, iteration.Objected)
			g.equal("the rule", string(objected.Objections[0].Rule), "secret")
			g.job.Order.Approved = objected.Change.Tree
			for _, a := range append(g.saves, objected, g.run(leak, iteration.Objected), g.run(leak+"exit 1", iteration.Failed)) {
				if a.Change.Bundle != nil || strings.Contains(fmt.Sprint(a, &g.log), c.secret) {
					t.Errorf("the secret is kept or shown in %+v\n%s", a, &g.log)
				}
			}
		})
	}
}

func TestALoginsTokensAreSecrets(t *testing.T) {
	const token, scope = "a-made-up-token-of-no-known-shape", "https://example.com/auth/a-scope-that-is-no-secret"
	g, home := newRig(t, nil), t.TempDir()
	gittest.Write(t, home, files{".local/share/devin/credentials.toml": fmt.Sprintf("api_key = %q\nscope = %q\n", token, scope)})
	g.opts.Getenv = func(name string) string { return map[string]string{"HOME": home}[name] }
	write := func(text string, want iteration.Verdict) iteration.Attempt {
		script := "echo " + text + " | tee notes" + says(fmt.Sprintf(`{"status":"done","summary":%q}`, text))
		g.server.Agents = []config.Agent{{Name: "script", Kind: config.Devin, Login: true, Command: []string{"sh", "-ec", script, "devin"}}}
		return g.run("", want)
	}
	if a := write(token, iteration.Objected); strings.Contains(fmt.Sprint(a, &g.log), token) {
		t.Errorf("the token is shown in %+v\n%s", a, &g.log)
	}
	write(scope, iteration.Landed)
}

func TestTokensRenewedDuringTheTurnAreSecrets(t *testing.T) {
	const (
		login, token = ".claude/.credentials.json", "a-made-up-renewed-token"
		renew        = `echo '{"accessToken":"` + token + `"}' >~/` + login + "\n"
		succeed      = `echo '{"type":"result","is_error":false}'` + "\n"
	)
	leak := "echo " + token + " >notes" + says(`{"status":"done","summary":"`+token+`"}`)
	for name, script := range map[string]string{
		"and printed":       renew + "echo " + token + "\n" + leak + succeed,
		"in silence":        leak + succeed + renew,
		"with other fields": strings.Replace(renew, "accessToken", "idToken", 1) + leak + succeed,
	} {
		t.Run(name, func(t *testing.T) {
			g, home := newRig(t, nil), t.TempDir()
			gittest.Write(t, home, files{login: `{"accessToken":"a-made-up-expired-token"}`})
			g.opts.Getenv = func(name string) string { return map[string]string{"HOME": home}[name] }
			g.server.Agents = []config.Agent{{Name: "script", Kind: config.Claude, Login: true, Command: []string{"sh", "-ec", script, "claude"}}}
			a := g.run("", iteration.Objected)
			if a.Change.Bundle != nil || strings.Contains(fmt.Sprint(a, g.saves, &g.log), token) {
				t.Errorf("the token is kept or shown in %+v\n%s", a, &g.log)
			}
		})
	}
}

func TestAPlaceholderKeyIsNoSecret(t *testing.T) {
	g := newRig(t, nil)
	g.opts.Secrets = []string{"ollama"}
	g.run("echo 'works with ollama' >README"+done, iteration.Landed)
}

func TestAnOversizedChangeIsThrownAway(t *testing.T) {
	g := newRig(t, nil)
	a := g.run("dd if=/dev/null of=huge bs=1048576 seek=5000"+done, iteration.Failed)
	g.contains("the reason", a.Reason, "thrown away", "is larger than 100 MB")
	g.contains("the reason", g.run(`head -c 1048576 /dev/zero >0; for i in $(seq 200); do ln 0 $i; done`+done, iteration.Failed).Reason, "more than 200 MB")
}

func TestOutputIsMasked(t *testing.T) {
	g := newRig(t, nil)
	g.opts.Secrets = []string{"hunter2hunter2"}
	g.job.Order.Config.Gate = []string{`x=hunter2; echo "gate $x$x"; false`}
	a := g.run("echo agent hunter2hunter2; touch new"+done, iteration.GateFailed)
	g.contains("the log", g.log.String(), "agent ***", "gate ***")
	g.contains("the attempt", a.Tail+a.Gate.Output, "agent ***", "gate ***")
}

func TestLFSFilesAreRefusedAndTheRestKept(t *testing.T) {
	g := newRig(t, files{".gitattributes": "*.bin filter=lfs\n"})
	a := g.run("echo raw >model.bin; touch code"+done, iteration.Failed)
	g.contains("the reason", a.Reason, "Git LFS", "model.bin")
	g.carry(a)
	g.run(done, iteration.Landed)
	g.equal("the files", g.paths(), ".gitattributes code")
}

func TestAnAgentPastItsTimeFails(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Config.Limits.IterationTime.Duration = 50 * time.Millisecond
	g.contains("the reason", g.run("sleep 600", iteration.Failed).Reason, "time limit")
}

func TestAGatePastACapSaysWhich(t *testing.T) {
	g := newRig(t, nil)
	g.server.Caps.Log = 1 << 10
	g.job.Order.Config.Gate = []string{"echo error; seq 1000"}
	a := g.run("touch new"+done, iteration.GateFailed)
	g.contains("the reason", a.Reason, "caps.log")
	g.contains("the digest", a.Gate.Digest, "caps.log")
}

func TestAMissingAgentOrSandboxNeedsAPerson(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Agent = "gone"
	g.contains("the reason", g.run(noAgent, iteration.Stuck).Reason, `"gone"`)
	g.server.Agents = []config.Agent{{Name: "gone", Kind: config.Claude}}
	g.contains("the reason", g.run("", iteration.Stuck).Reason, "ANTHROPIC_API_KEY")

	g.job.Order.Agent, g.server.Sandbox = "script", "jail"
	g.contains("the reason", g.run(noAgent, iteration.Stuck).Reason, "jail")
	if _, err := g.runner(noAgent).Check(t.Context()); err == nil {
		t.Error("Check passed with no sandbox")
	}
}
