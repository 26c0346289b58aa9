package scenario

import (
	"cmp"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/modelsim"
	"ralph/internal/need"
	"ralph/internal/store"
)

const (
	reportDone = `echo '{"status":"done","summary":"add the model"}' >"$RALPH_RESULT"`
	askModel   = `curl -fsS "$RALPH_MODEL_URL/v1/messages" -H "x-api-key: $RALPH_MODEL_KEY" -d '{"model":"m","stream":true,"messages":[]}'`
)

var modelKeys = map[string]string{"MODEL_KEY": modelsim.Key}

// metered gives the scripted agent a route to a model.
func metered(t *testing.T, s *config.Server, script modelsim.Script) *modelsim.Server {
	t.Helper()
	need.Program(t, "curl")
	model := modelsim.Start(t, script)
	a := &s.Agents[0]
	a.Protocol, a.BaseURL, a.KeyEnv = config.AnthropicAPI, model.URL, "MODEL_KEY"
	return model
}

// stored returns a run's record, and the logs of all its attempts.
func stored(t *testing.T, w *World, run Run) (store.Record, string) {
	t.Helper()
	row, err := w.Store().RunAt(t.Context(), run.Repo.ID(), run.Number)
	noError(t, err)
	record, err := w.Store().Record(t.Context(), row.ID)
	noError(t, err)
	attempts, err := w.Store().Attempts(t.Context(), row.ID)
	noError(t, err)
	var log strings.Builder
	for _, a := range attempts {
		chunks, err := w.Store().Log(t.Context(), row.ID, a.ID, 0)
		noError(t, err)
		for _, c := range chunks {
			log.WriteString(c.Text)
		}
	}
	return record, log.String()
}

func TestEachRealCLITakesAnIssueToTheMerge(t *testing.T) {
	need.Slow(t)
	need.Program(t, "bwrap")
	t.Parallel()
	for kind, model := range map[config.AgentKind]string{
		config.Claude: "sonnet", config.Codex: "gpt-5.4", config.Gemini: "gemini-2.5-pro", config.Copilot: "gpt-4.1", config.OpenCode: "small",
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			program := need.NodeModule(t, ".bin/"+string(kind))
			provider := modelsim.Start(t, modelsim.Run("echo model >model.txt", reportDone))
			w := New(t, Options{Env: modelKeys, Server: func(s *config.Server) {
				s.Sandbox = config.Bwrap
				s.Agents = []config.Agent{{Name: "real", Kind: kind, Command: []string{program}, Model: model, BaseURL: provider.URL, KeyEnv: "MODEL_KEY"}}
			}})
			run := w.Label(oneTask)
			run.Await(loop.Ready)
			run.Say("/ralph approve")
			run.Await(loop.Merged)

			Equal(t, "main", w.Repo.Files("main"), ghsim.Files{"README.md": "# Shop\n", "model.txt": "model\n"})
			Contains(t, provider.Requests()[0].Body, "Add the model")
			record, log := stored(t, w, run)
			Equal(t, "tokens", record.Ledger.Spend.Tokens(), provider.Served().Tokens())
			Contains(t, log, "echo model")
		})
	}
}

func TestTheSandboxHoldsNoCredential(t *testing.T) {
	need.Program(t, "bwrap")
	t.Parallel()
	w := New(t, Options{Env: modelKeys, Idle: true})
	other := filepath.Join(w.Env.DataDir, "runner", "work", "other")
	noError(t, cmp.Or(os.MkdirAll(other, 0o755), os.WriteFile(filepath.Join(other, "theirs"), nil, 0o644)))
	metered(t, &w.Server, modelsim.Run())
	w.Server.Sandbox = config.Bwrap
	// In hexadecimal, so that nothing that it finds is masked.
	w.Server.Agents[0].Command = []string{"sh", "-c", `{
		env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline .git/config; find "$HOME" /tmp -type f -exec cat {} +
		ls -R "$1"; cat "$2"; git remote -v
	} 2>/dev/null | tr -c '[:print:]' '\n' | od -An -v -tx1 >seen.hex; ` + reportDone, "agent", w.Env.DataDir, w.Env.PrivateKeyFile}
	w.Start()
	run := w.Label(oneTask)
	seen, err := hex.DecodeString(strings.Join(strings.Fields(w.Repo.Files(run.AwaitPull(1).Head)["seen.hex"]), ""))
	noError(t, err)
	Contains(t, string(seen), "RALPH_MODEL_KEY=", "RALPH_RESULT=")
	Lacks(t, string(seen), modelsim.Key, w.Env.WebhookSecret, "PRIVATE KEY", "ghs_", "x-access-token", store.File, "theirs")
}

func TestALimitMovesToTheNextAgent(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Env: modelKeys, Idle: true, Settings: "limits: {stalls: 1, iterations: 1}\n"})
	metered(t, &w.Server, func(r modelsim.Request) modelsim.Reply {
		return modelsim.Reply{Refusal: modelsim.PlanLimit(r.Protocol, time.Now().Add(time.Hour))}
	})
	w.Server.Agents = append(w.Server.Agents, w.Agent.Config("spare"))
	w.Agent.Does(func(c *Call) {
		if c.Name == "spare" {
			c.Behave()
		} else {
			c.Sh("echo begun >begun.txt; " + askModel)
		}
	})
	w.Start()
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	calls := w.Agent.Calls()
	Equal(t, "agents", []string{calls[0].Name, calls[len(calls)-1].Name}, []string{"scripted", "spare"})
	Contains(t, calls[1].Prompt, "scripted", "limit")
	Contains(t, w.Repo.Files(run.Pull().Head)["begun.txt"], "begun")
}

func TestAPauseCoversEveryRunOnTheKeyAndEndsByItself(t *testing.T) {
	t.Parallel()
	var limited atomic.Bool
	limited.Store(true)
	w := New(t, Options{Env: modelKeys, Idle: true, Settings: "limits: {stalls: 1}\n"})
	model := metered(t, &w.Server, func(r modelsim.Request) modelsim.Reply {
		if limited.Load() {
			return modelsim.Reply{Refusal: modelsim.RateLimit(r.Protocol, time.Hour)}
		}
		return modelsim.Reply{Text: "Done."}
	})
	w.Agent.Does(func(c *Call) { c.Sh(askModel); c.Behave() })
	w.Start()
	first := w.Label(oneTask)
	first.Await(loop.Paused, "goes on by itself at")
	pauses, err := w.Store().Pauses(t.Context())
	if wait := time.Until(pauses["env MODEL_KEY"]); err != nil || wait < 55*time.Minute || wait > 62*time.Minute {
		t.Errorf("the pause has %s to go (%v), and should last the hour and two minutes", wait, err)
	}

	w.Stop()
	w.Start()
	second := w.Label(oneTask)
	second.Await(loop.Paused)
	Equal(t, "model requests", len(model.Requests()), 1)
	queue, err := w.Store().Queue(t.Context())
	noError(t, err)
	Equal(t, "workers held", queue.Running+queue.Waiting, 0)

	// The hour is cut to a second, which both runs then wait out with no more news.
	limited.Store(false)
	noError(t, w.Store().Pause(t.Context(), "env MODEL_KEY", time.Now().Add(time.Second)))
	for _, run := range []Run{first, second} {
		run.Say("/ralph status")
	}
	first.Await(loop.Ready, "1 iteration")
	second.Await(loop.Ready, "1 iteration")
}

func TestABadKeyIsReportedAndNotRetried(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Env: map[string]string{"MODEL_KEY": "a-key-that-was-revoked"}, Idle: true})
	model := metered(t, &w.Server, modelsim.Run())
	w.Agent.Does(func(c *Call) { c.Sh("for i in $(seq 600); do " + askModel + " || sleep 1; done") })
	w.Start()
	run := w.Label(oneTask)
	run.Await(loop.Waiting)
	Contains(t, run.LastNotice(), "MODEL_KEY", "/ralph resume")
	Lacks(t, run.LastNotice(), "a-key-that-was-revoked")
	Equal(t, "starts of the agent", len(w.Agent.Calls()), 1)
	if n := len(model.Requests()); n > 1 {
		t.Errorf("the provider was asked %d times", n)
	}
}

func TestABudgetHoldsInMidIteration(t *testing.T) {
	t.Parallel()
	// Each request costs a little over a dollar.
	w := New(t, Options{Env: modelKeys, Idle: true, Settings: "limits: {usd: 1.5}\n"})
	model := metered(t, &w.Server, modelsim.Run())
	w.Server.Prices = map[string]config.Price{"m": {Input: 1000, Output: 1, CacheRead: 1}}
	w.Server.Daily.USD = 2.5
	w.Agent.Does(func(c *Call) {
		c.Sh(strings.Repeat(askModel+"\n", map[bool]int{true: 5, false: 1}[c.N == 1]))
		c.Behave()
	})
	w.Start()
	run := w.Label(twoTasks)
	run.Await(loop.Waiting, "budget of $1.50", "tokens, $2.0")
	Equal(t, "model requests", len(model.Requests()), 2)

	// Resuming renews the run's budget, and not the day's.
	run.Say("/ralph resume")
	run.Await(loop.Waiting, "daily budget", "1 of 2 tasks")
	run.Say("/ralph resume")
	run.Await(loop.Waiting, "daily budget")
	Equal(t, "model requests", len(model.Requests()), 3)
}

func TestSecretsAreMaskedWhereverTheyAreShown(t *testing.T) {
	t.Parallel()
	// Neither is in any file: the commands put them together.
	const leak = `echo "modelsim-made""-up-key gh""p_q7Lm2Xc9Rt4Vb8Nz1Kd6Hs3Wf5Jy0Pg7Ta2E"`
	token := "gh" + "p_q7Lm2Xc9Rt4Vb8Nz1Kd6Hs3Wf5Jy0Pg7Ta2E"
	w := New(t, Options{Env: modelKeys, Idle: true})
	metered(t, &w.Server, modelsim.Run())
	w.Server.Gate = []string{leak + "; echo gated; test ! -e broken"}
	w.Server.Limits.Stalls = 1
	w.Agent.Does(func(c *Call) {
		c.Sh(leak + "; echo worked")
		if c.Behave(); c.N > 1 {
			c.Write("broken", "")
		}
		c.Result.Summary = modelsim.Key + " " + token
	})
	w.Start()
	run := w.Label(twoTasks)
	run.Await(loop.Waiting)

	_, log := stored(t, w, run)
	Contains(t, log, "worked", "gated")
	pull := run.Pull()
	checks := w.Repo.Checks(pull.Head)
	own := checks[slices.IndexFunc(checks, func(c ghsim.CheckRun) bool { return c.Name == "ralph" })]
	Contains(t, own.Summary, "gated")
	for _, shown := range append(run.Comments(), log, w.Log(), own.Summary, pull.Body, pull.Commits[0].Message, w.Agent.Prompts()) {
		Lacks(t, shown, modelsim.Key, token)
	}
}

func TestAnAgentPastACapIsEndedWhileOtherRunsGoOn(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "limits: {stalls: 1, iterations: 1}\n", Server: func(s *config.Server) { s.Caps.Log = config.MB }})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.Task.Title == "Shout" {
			c.Sh("yes " + strings.Repeat("a", 200) + " | head -c 1073741824")
		}
	})
	loud, quiet := w.Label("- [ ] Shout\n"), w.Label(oneTask)
	loud.Await(loop.Waiting)
	Contains(t, loud.LastNotice(), "caps.log")
	quiet.Await(loop.Ready)
}

func TestASandboxPastACapIsEndedWhileOtherRunsGoOn(t *testing.T) {
	need.Program(t, "bwrap")
	t.Parallel()
	const script = `case $(cat "$RALPH_JOB") in
		*caps.memory*) held=$(head -c 100000000 /dev/zero | tr '\0' x); sleep 180;;
		*caps.processes*) for _ in $(seq 110); do sleep 180 & done; wait;;
		*caps.silence*) sleep 180;;
	esac; echo model >model.txt; ` + reportDone
	// Each has a server of its own, as a short silence would end the other two.
	for key, lower := range map[string]func(*config.Caps){
		"caps.memory":    func(c *config.Caps) { c.Memory = 64 * config.MB },
		"caps.processes": func(c *config.Caps) { c.Processes = 100 },
		"caps.silence":   func(c *config.Caps) { c.Silence.Duration = 5 * time.Second },
	} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{Settings: "limits: {stalls: 1, iterations: 1}\n", Server: func(s *config.Server) {
				s.Sandbox, s.Agents[0].Command = config.Bwrap, []string{"sh", "-c", script}
				lower(&s.Caps)
			}})
			capped, other := w.Label("- [ ] Pass "+key+"\n"), w.Label(oneTask)
			capped.Await(loop.Waiting)
			Contains(t, capped.LastNotice(), "("+key+")")
			other.Await(loop.Ready)
		})
	}
}

func TestATaskChoosesAmongTheServersModels(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Server: func(s *config.Server) { s.Agents[0].Model, s.Agents[0].Models = "small", []string{"large"} }})
	w.Agent.Does(func(c *Call) {
		c.Sh(`echo "$RALPH_MODEL" >>models.txt`)
		c.Result.Status = iteration.Done
	})
	run := w.Label("- [ ] Add the model [model: large]\n- [ ] Add the route\n- [ ] Add docs [model: huge]\n")
	run.Await(loop.Waiting, `allows the model "huge"`)
	Equal(t, "models", w.Repo.Files(run.Pull().Head)["models.txt"], "large\nsmall\n")
}
