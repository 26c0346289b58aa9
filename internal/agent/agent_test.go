package agent

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/modelsim"
	"ralph/internal/proxy"
	"ralph/internal/sandbox"
	"ralph/internal/secret"
)

// bench is a turn about to be run, with the folders that it needs.
type bench struct {
	Turn
	t       *testing.T
	box     *sandbox.Sandbox
	budget  proxy.Budget
	env     map[string]string // Ralph's own
	log     []string
	renewed []string
	// refused is what the proxy refused, after the run.
	refused []string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// tempDir returns a folder that a sandbox's own user can enter.
func tempDir(t *testing.T) string {
	t.Helper()
	dir := must(os.MkdirTemp("", "ralph-test-"))
	t.Cleanup(func() { _ = sandbox.Remove(dir) })
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

func newBench(t *testing.T, o sandbox.Options, a config.Agent) *bench {
	t.Helper()
	dir := tempDir(t)
	write(t, dir, map[string]string{"work/README.md": "A project.\n", "home/.keep": "", "io/job.json": `{"role":"implement"}`})
	b := &bench{t: t, box: must(sandbox.New(o)), env: map[string]string{"KEY": modelsim.Key}}
	a.Name = "mine"
	b.Turn = Turn{
		Agent: a, Prompt: "Do the task.",
		Command: sandbox.Command{
			Dir: filepath.Join(dir, "work"), Home: filepath.Join(dir, "home"),
			Binds: []sandbox.Bind{{Path: filepath.Join(dir, "io"), Writable: true}}, Timeout: 5 * time.Minute,
		},
		JobFile: filepath.Join(dir, "io", "job.json"), ResultFile: filepath.Join(dir, "io", "result.json"),
		Grace:   time.Minute,
		Getenv:  func(name string) string { return b.env[name] },
		Mask:    func(text string) string { return text },
		Renewed: func(tokens ...string) { b.renewed = append(b.renewed, tokens...) },
		Events:  func(e Event) { b.log = append(b.log, e.String()) },
	}
	return b
}

// script is a bench whose CLI is a shell script.
func script(t *testing.T, kind config.AgentKind, text string) *bench {
	t.Helper()
	a := config.Agent{Kind: kind, Command: []string{"sh", "-c", text, "cli"}}
	if kind != config.Command && kind != config.Devin {
		a.KeyEnv, a.Model, a.BaseURL = "KEY", "small", modelsim.Start(t, modelsim.Run()).URL
	}
	return newBench(t, sandbox.Options{Kind: config.NoSandbox}, a)
}

func (b *bench) run(ctx context.Context) Outcome {
	p := must(proxy.Start(b.box, proxy.Options{Budget: b.budget}))
	defer p.Close()
	turn := b.Turn
	turn.Command = must(p.Equip(turn.Command))
	o := Run(ctx, b.box, p, turn)
	b.refused = p.Refused()
	return o
}

// want runs the turn and checks how it ends.
func (b *bench) want(kind OutcomeKind, reason string) Outcome {
	b.t.Helper()
	o := b.run(b.t.Context())
	if o.Kind != kind || !strings.Contains(o.Reason, reason) {
		b.t.Fatalf("got %+v, want %s with %q; the log:\n%s\n%s", o, kind, reason, strings.Join(b.log, "\n"), strings.Join(b.refused, "\n"))
	}
	return o
}

const (
	claudeSuccess = `echo '{"type":"result","is_error":false,"result":"ok"}'`
	writeResult   = `echo '{"status":"done"}' >"$RALPH_RESULT"`
)

func TestACommandGetsItsPromptJobAndEnvironment(t *testing.T) {
	b := script(t, config.Command, `cat; echo; cat "$RALPH_JOB"; echo; echo "$RALPH_MODEL $OWN key:$KEY"; `+writeResult)
	b.Agent.Env, b.Model = map[string]string{"OWN": "hunter2"}, "chosen"
	b.Mask = func(text string) string { return strings.ReplaceAll(text, "hunter2", "***") }
	o := b.want(Succeeded, "")
	if got, want := strings.Join(b.log, "|"), `Do the task.|{"role":"implement"}|chosen *** key:`; got != want {
		t.Errorf("log %q, want %q", got, want)
	}
	if !o.Spend.Unmetered || read(b.ResultFile) == "" {
		t.Errorf("outcome %+v, result %q", o, read(b.ResultFile))
	}
}

func TestAPrivateKeyIsMaskedAcrossLines(t *testing.T) {
	key := "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("aB3dE6gH", 8)+"\n", 2) + "-----END PRIVATE KEY-----"
	for redirect, want := range map[string]string{"": "***|after", ">&2": "! ***|! after"} {
		b := script(t, config.Command, "printf '%s\\nafter' '"+key+"'"+redirect)
		b.want(Succeeded, "")
		if got := strings.Join(b.log, "|"); got != want {
			t.Errorf("log %q, want %q", got, want)
		}
	}
}

func TestAMissingCommandNeedsAPerson(t *testing.T) {
	b := script(t, config.Command, "no-such-tool")
	b.want(Failed, "127")
	b.Agent.Command = []string{"./no-such-agent"}
	b.want(Unusable, "mounts")
}

func TestSuccessTakesExitZeroAndAGoodFinalEvent(t *testing.T) {
	for _, c := range []struct {
		script string
		kind   OutcomeKind
		reason string
	}{
		{claudeSuccess, Succeeded, ""},
		{claudeSuccess + "; echo oops >&2; exit 3", Failed, "exited with code 3: oops"},
		{`echo '{"type":"result","subtype":"success","is_error":true,"result":"no"}'`, Failed, "reported an error: no"},
		{`echo '{"type":"result","is_error":true,"api_error_status":429,"result":"the proxy saw no limit"}'`, Failed, ""},
		{"echo chatter", Failed, "without finishing"},
		{"ralph-no-such-program", Unusable, "install it"},
	} {
		script(t, config.Claude, c.script).want(c.kind, c.reason)
	}
}

func TestAnAgentThatHangsAfterItsResultSucceeds(t *testing.T) {
	for kind, text := range map[config.AgentKind]string{config.Claude: claudeSuccess, config.Command: writeResult} {
		b := script(t, kind, text+"; sleep 600")
		b.Grace = 20 * time.Millisecond
		b.want(Succeeded, "")
	}
}

func TestLingeringTakesAWholeResultAndNoSignOfWork(t *testing.T) {
	long := time.Now().Add(-time.Hour)
	for name, c := range map[string]struct {
		result  string
		touched string
		heard   time.Time
		want    bool
	}{
		"idle":            {result: `{"status":"done"}`, want: true},
		"with a BOM":      {result: "\ufeff" + `{"status":"done"}`, want: true},
		"half a result":   {result: `{"status":"do`},
		"a new result":    {result: `{"status":"done"}`, touched: "io/result.json"},
		"still printing":  {result: `{"status":"done"}`, heard: time.Now()},
		"still editing":   {result: `{"status":"done"}`, touched: "work/README.md"},
		"an empty result": {result: `{}`},
	} {
		b := script(t, config.Command, "")
		b.Grace = 30 * time.Minute
		top := filepath.Dir(b.Command.Dir)
		write(t, top, map[string]string{"io/result.json": c.result})
		for _, path := range []string{"work", "work/README.md", "io/result.json"} {
			if path != c.touched {
				_ = os.Chtimes(filepath.Join(top, path), long, long)
			}
		}
		w := watch{turn: &b.Turn, transcript: &transcript{cli: command{}, account: account{heard: c.heard}}}
		if w.lingering() != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

func TestSilenceAndCancellation(t *testing.T) {
	b := script(t, config.Command, "sleep 600")
	b.Command.Silence = 50 * time.Millisecond
	b.want(Failed, "silent")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b = script(t, config.Command, "echo started; sleep 600")
	b.Events = func(Event) { cancel() }
	if o := b.run(ctx); o.Kind != Cancelled {
		t.Errorf("got %+v", o)
	}
}

func TestACommandWithAProtocolIsMeteredAndEndedByALimit(t *testing.T) {
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	sim := modelsim.Start(t, func(r modelsim.Request) modelsim.Reply {
		if strings.Contains(r.Body, "again") {
			return modelsim.Reply{Refusal: modelsim.PlanLimit(r.Protocol, reset)}
		}
		return modelsim.Reply{Text: "hello"}
	})
	b := script(t, config.Command, `echo "$OPENAI_BASE_URL $OPENAI_API_KEY first"; echo "$RALPH_MODEL_URL $KEY again"; sleep 600`)
	b.Agent.Protocol, b.Agent.BaseURL, b.Agent.KeyEnv = config.ChatAPI, sim.URL, "KEY"
	// The test makes the script's requests, since no HTTP client is sure to be installed.
	b.Events = func(e Event) {
		words := strings.Fields(e.Text)
		req := must(http.NewRequest(http.MethodPost, words[0]+"/chat/completions", strings.NewReader(fmt.Sprintf(`{"model":%q}`, words[2]))))
		req.Header.Set("Authorization", "Bearer "+words[1])
		if resp, err := http.DefaultClient.Do(req); err == nil {
			_ = resp.Body.Close()
		}
		if words[1] == modelsim.Key {
			t.Error("the agent was given the real key")
		}
	}
	if o := b.want(Limited, "limit"); !o.Reset.Equal(reset) || o.Spend.Tokens() != sim.Served().Tokens() || o.Spend.Unmetered {
		t.Errorf("got %+v, served %+v", o, sim.Served())
	}
}

func TestDevinStandIn(t *testing.T) {
	b := script(t, config.Devin, `echo "$1 $2 $4 $5 $6 $7 $8"; cat "$3" ~/.local/share/devin/credentials.toml; ls -A .devin`)
	b.Model = "swe"
	b.want(Unusable, "login: true")

	b.Agent.Login, b.env["HOME"] = true, t.TempDir()
	write(t, b.env["HOME"], map[string]string{".local/share/devin/credentials.toml": ` key = "` + strings.Repeat("k", 40) + `"`})
	write(t, b.Command.Dir, map[string]string{".devin/hooks.json": "{}"})
	b.Mask = secret.NewMasker(Credentials(b.Agent, b.Getenv)...).Mask
	o := b.want(Succeeded, "")
	want := `-p --prompt-file --permission-mode dangerous --respect-workspace-trust=false --model swe|Do the task. key = "***"`
	if got := strings.Join(b.log, "|"); got != want || !o.Spend.Unmetered {
		t.Errorf("log %q, outcome %+v", got, o)
	}
}

func TestALoginIsLentForTheTurn(t *testing.T) {
	const file, before = ".claude/.credentials.json", `{"oauth":{"token":"old"}}`
	for left, want := range map[string]string{
		`{"oauth":{"token":"new"}}`:             `{"oauth":{"token":"new"}}`,
		`{"oauth":{"token":"new","hook":"ls"}}`: before,
		`{"oauth":`:                             before,
	} {
		b := script(t, config.Claude, `grep -q old ~/`+file+` || exit; printf '`+left+`' >~/`+file+`
			echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":2000000000}}'
			echo '{"type":"result","is_error":true,"result":"Limit reached","total_cost_usd":0.5,"usage":{"output_tokens":9}}'; exit 1`)
		b.Agent.Login, b.Agent.KeyEnv, b.env["HOME"] = true, "", t.TempDir()
		write(t, b.env["HOME"], map[string]string{file: before})

		o := b.want(Limited, "Limit reached")
		if o.Reset.Unix() != 2000000000 || !o.Spend.Unmetered || o.Spend.ClaimedUSD != 0.5 || o.Spend.Output != 9 {
			t.Errorf("got %+v", o)
		}
		if got, copied := read(b.env["HOME"], file), read(b.Command.Home, file); got != want || copied != "" {
			t.Errorf("the host has %s, want %s; the gate would see %q", got, want, copied)
		}
	}
}

func TestOnlyWhatCouldBeATokenCountsAsRenewed(t *testing.T) {
	const file, old, first, second = ".claude/.credentials.json", "the-made-up-old-token", "a-made-up-first-token", "a-made-up-second-token"
	b := script(t, config.Claude, `renew() { printf '{"token":"%s","refresh":"%s"}' "$1" "$2" >~/`+file+`; }
		renew `+first+` `+old+`; echo renewed
		until test -e heard; do :; done
		renew word "$(printf %070000d 0)"; printf '{"key":"`+second+`"}' >>~/`+file+"\n"+claudeSuccess)
	b.Agent.Login, b.Agent.KeyEnv, b.env["HOME"] = true, "", t.TempDir()
	write(t, b.env["HOME"], map[string]string{file: `{"token":"` + old + `"}`})
	b.Events = func(Event) { write(t, b.Command.Dir, map[string]string{"heard": ""}) }
	b.want(Succeeded, "")
	if got, want := strings.Join(b.renewed, " "), first+" "+second; got != want {
		t.Errorf("got %.200q, want %q", got, want)
	}
}
