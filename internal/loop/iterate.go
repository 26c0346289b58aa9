package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// iterate returns the step that starts an order, or whatever stands in its way.
// This is the only place where limits are asked, so a run that finishes on its
// last allowed iteration succeeds.
func (s *Snapshot) iterate(order iteration.Order) *Step {
	l := s.Ledger
	order.Number = l.Iterations
	if order.Role.NeedsAgent() {
		if trouble := s.trouble(); trouble != "" {
			if l.Breaker.Blocked != "" || l.Breaker.Diagnosis != nil || s.limit() != nil {
				return s.askAboutTrouble(trouble)
			}
			order = iteration.Order{Role: iteration.Replan, Trouble: trouble, Tasks: order.Tasks, Findings: order.Findings}
		}
		if step := cmp.Or(s.limit(), s.chooseAgent(&order), s.preflight()); step != nil {
			return step
		}
		order.Number = l.Iterations + 1
		order.Allowance = s.budget().Minus(l.spent())
	}
	order.Limit = l.Renewed.Iterations + s.Config.Limits.Iterations
	order.Config, order.Issue, order.Base, order.Branch = s.Config, s.Issue, s.Base, s.Branch
	order.BaseHead, order.Head = s.BaseHead, cmp.Or(s.Head, s.BaseHead)
	order.Title, order.Goal, order.File = s.Title, s.Backlog.Goal, s.File
	order.Criteria, order.Discover = s.Backlog.Criteria, maxDiscovered-l.Discovered
	order.Guidance, order.Memory, order.Last = l.Guidance, l.Memory, l.recap(order)
	for _, t := range s.Tasks() {
		if order.Role != iteration.Review && order.Role != iteration.Replan {
			t = t.Brief()
		}
		order.Backlog = append(order.Backlog, t)
	}
	return &Step{Action: Iterate, State: Working, Reason: Describe(order), Order: order}
}

// preflight tries the gate on the untouched base before any money is spent.
func (s *Snapshot) preflight() *Step {
	l := s.Ledger
	switch p := l.Preflight; {
	case l.Iterations > 0 || p != nil && (p.Passed || p.Accepted):
		return nil
	case p == nil || p.Subject != preflightSubject(s.BaseHead, s.Config):
		return s.iterate(iteration.Order{Role: iteration.Preflight})
	default:
		return s.askOnce(Question{
			Topic: AboutRedBase, Subject: p.Subject, Detail: p.Output,
			Reason: "Setup or the gate fails on the untouched base, so no agent has run. Is mending that the job?",
		})
	}
}

func preflightSubject(base string, c config.Repo) string {
	return Fingerprint(slices.Concat([]string{base}, c.Setup, []string{"gate"}, c.Gate)...)
}

// chooseAgent fills in the first agent that allows the model and is not paused.
// While all of those are paused, another stands in with its own model.
func (s *Snapshot) chooseAgent(order *iteration.Order) *Step {
	role := s.Config.Roles.For(string(order.Role))
	model := role.Model
	if order.Role == iteration.Implement {
		model = cmp.Or(order.Tasks[0].Model, model)
	}
	agents := s.candidates(role.Agent)
	if len(agents) == 0 {
		return ask(Question{Topic: AboutSettings, Subject: "agents", Reason: "There is no agent to run. Install an agent's CLI, or list one under agents in the server's file; ralph doctor says how."})
	}
	allowing := slices.DeleteFunc(slices.Clone(agents), func(a Agent) bool { return !a.Allows(model) })
	if len(allowing) == 0 {
		return ask(Question{
			Topic: AboutSettings, Subject: "model " + model,
			Reason: fmt.Sprintf("No agent in use allows the model %q. Choose another, or add it to an agent's models in the server's file.", model),
		})
	}
	for _, a := range slices.Concat(allowing, agents) {
		if a.PausedUntil.After(s.Now) {
			continue
		}
		order.Agent, order.Model = a.Name, a.Model
		if a.Allows(model) {
			order.Model = cmp.Or(model, a.Model)
		}
		if s.lastChance() {
			order.Model = cmp.Or(a.Stronger, order.Model)
		}
		return nil
	}
	soonest := slices.MinFunc(agents, func(a, b Agent) int { return a.PausedUntil.Compare(b.PausedUntil) }).PausedUntil
	return restUntil(soonest, Paused, "The model provider's limit is reached. Ralph goes on by itself at %s.", soonest.UTC().Format("15:04 UTC on 2 January"))
}

// candidates returns the agents in use, with the preferred one first.
func (s *Snapshot) candidates(preferred string) []Agent {
	names := s.Config.Use
	if len(names) == 0 {
		for _, a := range s.Agents {
			names = append(names, a.Name)
		}
	}
	var agents []Agent
	for _, name := range append([]string{preferred}, names...) {
		if i := slices.IndexFunc(s.Agents, func(a Agent) bool { return a.Name == name }); i >= 0 {
			agents = append(agents, s.Agents[i])
		}
	}
	return agents
}

// PauseUntil returns when a key may be used again after a provider's limit. The
// reset is zero if the provider named none.
func PauseUntil(now, reset time.Time, t config.Timing) time.Time {
	if reset.IsZero() {
		return now.Add(t.PauseUnknown.Duration)
	}
	return now.Add(min(max(reset.Sub(now)+t.PauseMargin.Duration, t.PauseMin.Duration), t.PauseMax.Duration))
}

// Describe says in a sentence what an order is doing.
func Describe(o iteration.Order) string {
	var doing string
	switch o.Role {
	case iteration.Implement:
		var titles []string
		for _, t := range o.Tasks {
			titles = append(titles, t.Title)
		}
		doing = "working on “" + strings.Join(titles, "”, “") + "”"
	case iteration.Fix:
		doing = "dealing with " + Count(len(o.Findings), "finding")
	case iteration.Plan:
		doing = "making a plan"
	case iteration.Review:
		doing = "reviewing the changes"
	case iteration.Replan:
		doing = "looking into why the breaker opened"
	case iteration.Curate:
		doing = "writing down what was learned"
	case iteration.Preflight:
		return "Trying the gate on the untouched base."
	case iteration.Release:
		return "Landing the approved change."
	case iteration.Update:
		return "Taking in the base branch."
	case iteration.Verify:
		return "Running the exit criteria."
	case iteration.Tick:
		return "Ticking the backlog."
	}
	return fmt.Sprintf("Iteration %d of at most %d: %s.", o.Number, o.Limit, doing)
}
