package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/command"
	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

// readInputs takes the labellings and approvals, which say what text the run may
// read. The rest need that text, and are left to [turn.obey].
func (t *turn) readInputs(context.Context) error {
	for _, in := range t.inputs {
		if in.Kind == store.Labelled && t.run.State != loop.Merged {
			t.rec.Text = textAt(t.issue, t.events, in.At, in.ID, in.Body)
		}
		if slices.ContainsFunc(in.Commands, func(c store.Command) bool { return c.Verb == command.Approve }) {
			t.approve(in)
		}
	}
	return nil
}

// approve answers the question that precedes a comment, and no other.
func (t *turn) approve(in store.Input) {
	var asked *store.Asked
	for i := range t.rec.Asked {
		if a := &t.rec.Asked[i]; a.Comment < in.ID && (asked == nil || !a.Topic.DelaysMerge()) {
			asked = a
		}
	}
	switch {
	case asked == nil || t.ledger.Merged:
		t.say(in.Number, "There is nothing to approve now. Ralph asks when there is.")
	case !asked.Topic.Approvable():
		t.say(in.Number, "That approves nothing, as Ralph has not asked for a yes. "+report.Advice(asked.Topic))
	case asked.Answered:
		t.say(in.Number, "That approves nothing more: Ralph's last question before it was already answered.")
	default:
		// If the same question comes back, it has to be put again to be answered.
		asked.Answered, t.rec.Announced = true, ""
		t.ledger.Approve(asked.Question, in.By)
	}
}

// obey does what people said, in the order that they said it.
func (t *turn) obey(ctx context.Context) error {
	for _, in := range t.inputs {
		switch in.Kind {
		case store.Labelled:
			if t.ledger.Stopped != "" && !t.ledger.Merged {
				t.resume(in, "")
			}
		case store.Declined:
			t.decline(in)
		case store.Unlabelled:
			t.ledger.Stop(in.By + " removed the label.")
		case store.Closed:
			t.ledger.Stop("The issue was closed.")
		case store.Commanded:
			for _, c := range in.Commands {
				t.obeyCommand(in, c)
			}
		case store.Remarked:
			if err := t.hint(ctx, in); err != nil {
				return err
			}
		}
	}
	t.unsaved.Taken = append(t.unsaved.Taken, t.inputs...)
	return nil
}

func (t *turn) obeyCommand(in store.Input, c store.Command) {
	if t.ledger.Merged && c.Verb != command.Help && c.Verb != command.Approve {
		t.say(in.Number, "This run is merged. For more work, reopen the issue and label it again.")
		return
	}
	switch c.Verb {
	case command.Stop:
		t.ledger.Stop(in.By + " stopped it.")
	case command.Resume:
		t.resume(in, c.Text)
	case command.Approve:
	case command.Fix:
		t.request(in, c.Text)
	case command.Skip:
		t.skip(in, c.Text)
	case command.Status:
		t.statusWanted = append(t.statusWanted, in.Number)
	case command.Help:
		t.say(in.Number, report.Help)
	case command.Slip:
		t.say(in.Number, "Did you mean `/ralph "+string(c.Suggestion)+"`? Ralph has done nothing about “"+report.Inline(c.Text, 40)+"”.")
	case command.Plain:
		t.plainSpeech(in, c.Text)
	}
}

func (t *turn) resume(in store.Input, guidance string) {
	if !t.issue.Open {
		t.say(t.run.Issue, "The issue is closed. Reopen it, then say `/ralph resume`.")
		return
	}
	t.snap.Resume(guidance)
	if t.run.State == loop.Waiting || t.run.State == loop.Stopped {
		t.rec.Announced = "" // if the question still stands, it is put again
	}
	switch q := t.openQuestion(in); {
	case q == nil:
	case q.Topic == loop.AboutChecks:
		t.restartClock()
	case q.Topic == loop.AboutDraft && t.rec.Draft:
		t.rec.Undrafted, t.snap.Pull.Redrafted = false, false
	}
	t.rec.Head.Refusals, t.rec.Head.Queued = 0, time.Time{}
}

func (t *turn) request(in store.Input, text string) {
	if text == "" {
		t.say(in.Number, "Say what to fix: `/ralph fix TEXT`.")
		return
	}
	t.ledger.Request(text, in.By)
}

func (t *turn) skip(in store.Input, typed string) {
	b := t.snap.Backlog
	b.Tasks = t.snap.Tasks()
	switch task, err := b.Find(typed); {
	case err != nil:
		t.say(in.Number, "Nothing was skipped: "+report.Inline(err.Error(), 2000))
	case task.Done:
		t.say(in.Number, "Nothing was skipped: “"+report.Inline(task.Title, 200)+"” is not open.")
	default:
		t.ledger.Skip(task, in.By)
	}
}

// plainSpeech takes words with no verb as the answer to the open question, or
// else as a request for a fix. They never approve anything.
func (t *turn) plainSpeech(in store.Input, text string) {
	switch q := t.openQuestion(in); {
	case q == nil || t.run.State == loop.Ready || q.Topic.DelaysMerge():
		t.request(in, text)
	case q.Topic.TakesWords():
		t.resume(in, text)
	default:
		t.ledger.Guide(text)
		t.say(in.Number, "Noted for the agents. The run is still waiting. "+report.Advice(q.Topic))
	}
}

// hint tells a writer what to type, once for each question.
func (t *turn) hint(ctx context.Context, in store.Input) error {
	q := t.openQuestion(in)
	if q == nil || in.By == "" || strings.HasSuffix(in.By, "[bot]") || slices.ContainsFunc(t.inputs, func(o store.Input) bool { return o.Kind == store.Commanded }) {
		return nil
	}
	writer, err := t.isWriter(ctx, gh.User{Login: in.By})
	if writer && t.once(fmt.Sprint("hint ", q.Comment)) {
		t.say(in.Number, report.Hint(q.Topic))
	}
	return err
}

// openQuestion returns what the run was waiting on when a comment was made.
func (t *turn) openQuestion(in store.Input) *store.Asked {
	if len(t.rec.Asked) == 0 || t.run.State != loop.Waiting && t.run.State != loop.Ready {
		return nil
	}
	if q := &t.rec.Asked[len(t.rec.Asked)-1]; q.Comment < in.ID && !q.Answered {
		return q
	}
	return nil
}
