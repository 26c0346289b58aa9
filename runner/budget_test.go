package runner

import (
	"fmt"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/modelsim"
	"ralph/internal/need"
)

// meter gives the rig an agent that edits a file and then asks the model three times.
func (g *rig) meter(script modelsim.Script) *modelsim.Server {
	need.Program(g.t, "curl")
	model := modelsim.Start(g.t, script)
	g.opts.Getenv = func(name string) string { return map[string]string{"MODEL_KEY": modelsim.Key}[name] }
	g.server.Agents = []config.Agent{{
		Name: "script", Kind: config.Command, Protocol: config.AnthropicAPI, BaseURL: model.URL, KeyEnv: "MODEL_KEY",
		Command: []string{"sh", "-ec", `touch new; for i in 1 2 3; do
			curl -fsS "$RALPH_MODEL_URL/v1/messages" -H "x-api-key: $RALPH_MODEL_KEY" -d '{"model":"m","stream":true,"messages":[]}'
		done` + done},
	}}
	return model
}

func TestSpendIsCountedAndBounded(t *testing.T) {
	for name, c := range map[string]struct {
		allowance iteration.Allowance
		today     int
		verdict   iteration.Verdict
		requests  int
	}{
		"within budget":    {iteration.Allowance{}, 99, iteration.Landed, 3},
		"the run's budget": {iteration.Allowance{Tokens: 1}, 99, iteration.OverBudget, 1},
		"the day's budget": {iteration.Allowance{}, 2, iteration.OverBudget, 2},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, nil)
			model := g.meter(modelsim.Run())
			var told []iteration.Spend
			g.job.Order.Allowance = c.allowance
			g.job.Spent = func(s iteration.Spend) bool { told = append(told, s); return len(told) < c.today }
			a := g.run("", c.verdict)
			g.equal("requests, reports and tokens", fmt.Sprint(len(model.Requests()), len(told), a.Spend.Tokens()), fmt.Sprint(c.requests, c.requests, model.Served().Tokens()))
			g.contains("the change", a.Change.Diff, "b/new")
		})
	}
}

func TestAProvidersRefusalKeepsTheChange(t *testing.T) {
	reset := time.Now().Add(3 * time.Hour).Truncate(time.Second)
	for verdict, refusal := range map[iteration.Verdict]*modelsim.Refusal{
		iteration.Limited: modelsim.PlanLimit(config.AnthropicAPI, reset),
		iteration.Stuck:   modelsim.NoCredit(config.AnthropicAPI),
	} {
		t.Run(string(verdict), func(t *testing.T) {
			g := newRig(t, nil)
			g.meter(func(modelsim.Request) modelsim.Reply { return modelsim.Reply{Refusal: refusal} })
			if a := g.run("", verdict); a.Change.Bundle == nil || a.Reset.Equal(reset) != (verdict == iteration.Limited) {
				t.Errorf("got %+v", a)
			}
		})
	}
}
