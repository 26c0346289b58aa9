package loop

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ralph/internal/backlog"
	"ralph/internal/config"
	"ralph/internal/iteration"
)

const (
	oneTask    = "- [ ] Model\n"
	twoTasks   = oneTask + "- [ ] Route\n"
	threeTasks = twoTasks + "- [ ] Docs\n"
)

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A world is a driver with nothing behind it: the issue is a string, a commit is
// a name, and CI turns every head green at once.
type world struct {
	Snapshot
	t    tester
	body string

	// script has the next agents' moves, after which each does as fallback says.
	script   []move
	fallback move
	// chores has moves for the roles that need no agent, which otherwise succeed.
	chores map[iteration.Role]move
	// watch sees each step before it is carried out.
	watch func(Step)

	orders []iteration.Order
	step   Step
	names  int
}

func newWorld(t tester, body string) *world {
	defaults := config.Defaults()
	w := &world{t: t, fallback: good, chores: map[iteration.Role]move{}, watch: func(Step) {}, Snapshot: Snapshot{
		Now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), Config: defaults.Repo, Timing: defaults.Timing, Ledger: &Ledger{},
		Issue: 1, Title: "Names", Base: "main", Branch: "ralph/1-names", BaseHead: "base", Pull: &Pull{},
		Agents: []Agent{{Agent: config.Agent{Name: "first", Model: "plain"}}},
	}}
	w.Config.Review.By, w.Timing.Settle.Duration = config.ReviewByNone, 0
	w.edit(body)
	return w
}

// play goes on until the run rests, with these moves for the next agents.
func (w *world) play(moves ...move) *world {
	w.t.Helper()
	w.script = append(w.script, moves...)
	for range 1000 {
		if !w.turn() {
			return w
		}
	}
	w.t.Fatalf("the run never rests; its last step is: %s", w.step.Reason)
	return w
}

// turn takes one step, and reports whether there was anything to do.
func (w *world) turn() bool {
	w.t.Helper()
	w.reload()
	w.step = Next(&w.Snapshot)
	w.watch(w.step)
	defer w.tick()
	switch w.step.Action {
	case Rest, Ask:
		return false
	case Iterate:
		w.iterate(w.step.Order)
	case Amend:
		w.amend(w.Ledger.Amendment)
	case Undraft:
		w.Pull.Draft = false
	case RequestReview:
		w.Ledger.ReviewRequested(w.Head, w.Now)
	case Merge:
		w.Ledger.Merged = true
	case accept:
		w.t.Fatalf("Next left an approval to its driver")
	}
	return true
}

// reload passes the ledger through JSON, as every real driver does between steps.
func (w *world) reload() {
	w.t.Helper()
	stored, err := json.Marshal(w.Ledger)
	w.check(err)
	w.Ledger = new(Ledger)
	w.check(json.Unmarshal(stored, w.Ledger))
}

func (w *world) iterate(o iteration.Order) {
	play := w.fallback
	if !o.Role.NeedsAgent() {
		if play = w.chores[o.Role]; play == nil {
			play = good
		}
	} else if len(w.script) > 0 {
		play, w.script = w.script[0], w.script[1:]
	}
	w.orders = append(w.orders, o)
	a := play(w, o)
	a.Parent = o.Head
	switch a.Verdict { //nolint:exhaustive // the rest change only the ledger
	case iteration.Landed:
		w.push(a.Change.Commit)
	case iteration.Limited:
		i := slices.IndexFunc(w.Agents, func(a Agent) bool { return a.Name == o.Agent })
		w.Agents[i].PausedUntil = PauseUntil(w.Now, a.Reset, w.Timing)
	}
	w.Ledger.Record(len(w.orders), o, a)
}

func (w *world) push(commit string) {
	if w.Head = commit; w.Pull != nil {
		w.Pull = &Pull{
			Open: true, Draft: w.Pull.Draft || !w.Pull.Open, Since: w.Now,
			Checks: []Check{{"ci", Passed}}, Mergeable: MergeClean,
		}
	}
}

func (w *world) tick() {
	for _, task := range w.Ledger.Unticked() {
		w.write(backlog.Tick(backlog.Issue, []byte(w.body), task.Key))
		w.Ledger.Ticked(task.Key)
	}
}

func (w *world) amend(a *Amendment) {
	before := w.Wording
	switch a.Kind {
	case WritePlan:
		w.write(backlog.WritePlan([]byte(w.body), a.Tasks, a.Criteria))
	case Append:
		w.write(backlog.Append([]byte(w.body), a.Tasks))
	case Replace:
		w.write(backlog.Replan([]byte(w.body), a.Tasks))
	}
	w.Ledger.Amended(before, w.Wording)
}

func (w *world) write(body []byte, err error) {
	w.check(err)
	w.edit(string(body))
}

func (w *world) edit(body string) {
	b, err := backlog.Parse(backlog.Issue, []byte(body))
	w.check(err)
	w.body, w.Backlog, w.Wording = body, b, backlog.Subject([]byte(body))
}

func (w *world) replace(old, replacement string) {
	w.edit(strings.Replace(w.body, old, replacement, 1))
}

// approve says yes to the question that the run last rested on.
func (w *world) approve() *world {
	w.Ledger.Approve(w.step.Question, "writer")
	return w
}

func (w *world) resume(guidance string) *world {
	w.Resume(guidance)
	return w
}

// name returns one that has not been used.
func (w *world) name(kind string) string {
	w.names++
	return fmt.Sprint(kind, w.names)
}

// agents returns the orders that started an agent.
func (w *world) agents() []iteration.Order {
	return slices.DeleteFunc(slices.Clone(w.orders), func(o iteration.Order) bool { return !o.Role.NeedsAgent() })
}

// agent returns the order of the nth agent.
func (w *world) agent(n int) iteration.Order { return w.agents()[n-1] }

// did checks what each agent so far was for: its first task, or else its role.
func (w *world) did(work ...string) {
	w.t.Helper()
	var got []string
	for _, o := range w.agents() {
		if o.Role == iteration.Implement {
			got = append(got, o.Tasks[0].Title)
		} else {
			got = append(got, string(o.Role))
		}
	}
	equal(w.t, "the agents' work", got, work)
}

// asks checks the question that the run rests on.
func (w *world) asks(topic Topic, phrases ...string) {
	w.t.Helper()
	q := w.step.Question
	if w.step.Action != Ask || q.Topic != topic {
		w.t.Fatalf("want a question about %q, but the run is %s (%q): %s", topic, w.step.State, q.Topic, w.step.Reason)
	}
	contains(w.t, q.Reason+"\n"+q.Detail, phrases...)
}

func (w *world) isReady() {
	w.t.Helper()
	w.asks(AboutMerge)
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t tester, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is missing from:\n%s", phrase, text)
		}
	}
}
