package loop

import (
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

func TestFinishingOnTheLastAllowedIterationSucceeds(t *testing.T) {
	w := newWorld(t, twoTasks)
	w.Config.Limits.Iterations, w.Config.Review.By, w.Config.Curate = 2, config.ReviewByAgent, true
	w.play().asks(AboutMerge, "not reviewed")
	w.did("Model", "Route")
}

func TestALimitAsksAndAResumeRenewsIt(t *testing.T) {
	for why, c := range map[string]struct {
		limit func(*config.Limits)
		spend iteration.Spend
		// left is the allowance of the second agent of each renewal.
		left iteration.Allowance
	}{
		"2 iterations (limits.iterations)": {func(l *config.Limits) { l.Iterations = 2 }, iteration.Spend{}, iteration.Allowance{USD: 25, Unpriced: UnpricedTokens}},
		"$25.00 (limits.usd)":              {func(*config.Limits) {}, iteration.Spend{USD: 15}, iteration.Allowance{USD: 10, Unpriced: UnpricedTokens}},
		"100 tokens (limits.tokens)":       {func(l *config.Limits) { l.Tokens = 100 }, iteration.Spend{Input: 30, CacheRead: 20}, iteration.Allowance{USD: 25, Tokens: 50}},
		"50000000 tokens":                  {func(*config.Limits) {}, iteration.Spend{Input: 3e7, Unpriced: 3e7}, iteration.Allowance{USD: 25, Unpriced: 2e7}},
	} {
		t.Run(why, func(t *testing.T) {
			w := newWorld(t, threeTasks+"- [ ] Four\n- [ ] Five\n")
			c.limit(&w.Config.Limits)
			w.fallback = costs(good, c.spend)
			for _, agents := range []int{2, 4} {
				w.play().asks(AboutLimit, why)
				equal(t, "agents", len(w.agents()), agents)
				equal(t, "the allowance", w.agent(agents).Allowance, c.left)
				w.resume("")
			}
			w.play().isReady()
		})
	}
}

func TestAResumeRenewsOnlyWhatTripped(t *testing.T) {
	w := newWorld(t, threeTasks)
	w.Config.Limits.Iterations, w.fallback = 2, costs(good, iteration.Spend{USD: 5})
	w.play().resume("").play()
	third := w.agent(3)
	equal(t, "number, limit and dollars", []any{third.Number, third.Limit, third.Allowance.USD}, []any{3, 4, 15.0})
}

func TestWorkThatABudgetCutShortIsKept(t *testing.T) {
	w := newWorld(t, oneTask).play(costs(leaves(iteration.OverBudget), iteration.Spend{USD: 25}))
	w.asks(AboutLimit, "limits.usd")
	w.resume("").play().isReady()
	equal(t, "carried", w.carries(), []int{0, 1})
}

func TestNoResumeRenewsTheDailyBudget(t *testing.T) {
	w := newWorld(t, oneTask)
	w.DailySpent = true
	w.play().resume("").play().asks(AboutDaily)
	equal(t, "until", w.step.Until, time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))
}

func TestPaceWarnsBeforeALimitTrips(t *testing.T) {
	for want, c := range map[string]struct {
		iterations int
		spend      iteration.Spend
	}{
		"":                   {3, iteration.Spend{USD: 8}},
		"limits.iterations.": {2, iteration.Spend{}},
		"limits.usd.":        {3, iteration.Spend{USD: 9}},
		"limits.tokens.":     {3, iteration.Spend{Input: 2e7, Unpriced: 2e7}},
	} {
		w := newWorld(t, oneTask+"- [ ] [human] Sign off\n- [ ] Route\n- [ ] Docs\n")
		w.Config.Limits.Iterations = c.iterations
		pace := w.play(costs(good, c.spend)).Pace()
		equal(t, "the limit in "+pace, strings.TrimPrefix(pace, "At this pace, the 2 tasks left will not finish within "), want)
	}
}

func TestWhichAgentAndModel(t *testing.T) {
	for name, c := range map[string]struct {
		task     string
		use      []string
		role     config.Role
		paused   int
		want     string
		question string
	}{
		"the first":                    {want: "a plain"},
		"those in use":                 {use: []string{"c", "a"}, want: "c big"},
		"the role's agent":             {role: config.Role{Agent: "b"}, want: "b other"},
		"the role's model":             {role: config.Role{Model: "small"}, want: "a small"},
		"the task's model first":       {task: "[model: big]", role: config.Role{Model: "small"}, want: "c big"},
		"the next while one is paused": {paused: 1, want: "b other"},
		"one that allows the model":    {task: "[model: small]", paused: 1, want: "c small"},
		"or else a stand-in":           {task: "[model: plain]", paused: 1, want: "b other"},
		"a model that none allows":     {task: "[model: huge]", question: `allows the model "huge"`},
		"no agent":                     {use: []string{"z"}, question: "no agent to run"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "- [ ] Model "+c.task)
			w.Config.Use, w.Config.Roles.Implement = c.use, c.role
			w.Agents = []Agent{
				{Agent: config.Agent{Name: "a", Model: "plain", Models: []string{"small"}}},
				{Agent: config.Agent{Name: "b", Model: "other"}},
				{Agent: config.Agent{Name: "c", Model: "big", Models: []string{"small"}}},
			}
			for i := range c.paused {
				w.Agents[i].PausedUntil = w.Now.Add(time.Hour)
			}
			if w.play(); c.question != "" {
				w.asks(AboutSettings, c.question)
				return
			}
			equal(t, "agent and model", w.agent(1).Agent+" "+w.agent(1).Model, c.want)
		})
	}
}

func TestAProvidersLimitPausesAndCostsNoIteration(t *testing.T) {
	w := newWorld(t, oneTask)
	w.Agents = append(w.Agents, Agent{Agent: config.Agent{Name: "second"}})
	w.play(limited.with(func(a *iteration.Attempt) { a.Reset = w.Now.Add(time.Hour) }), leaves(iteration.Limited))
	equal(t, "the state", w.step.State, Paused)
	contains(t, w.step.Reason, "12:15 UTC on 1 March")

	w.Now = w.step.Until
	w.play().isReady()
	third := w.agent(3)
	equal(t, "agent, number and carry", []any{third.Agent, third.Number, third.Carry}, []any{"second", 1, 3})
	equal(t, "who the second took over from", w.agent(2).Last.Agent, "first")
}

func TestPauseUntil(t *testing.T) {
	now, timing := time.Unix(1e9, 0), config.Defaults().Timing
	equal(t, "with no reset", PauseUntil(now, time.Time{}, timing).Sub(now), 15*time.Minute)
	for reset, want := range map[time.Duration]time.Duration{
		time.Hour:      62 * time.Minute,
		-time.Hour:     time.Minute,
		48 * time.Hour: 6 * time.Hour,
	} {
		equal(t, "with a reset in "+reset.String(), PauseUntil(now, now.Add(reset), timing).Sub(now), want)
	}
}
