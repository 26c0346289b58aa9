package report

import (
	"fmt"
	"slices"
	"strings"

	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// Help explains the commands.
const Help = "Writers can say these here or on the pull request, at the start of a line:\n\n" +
	"| type | to |\n|---|---|\n" +
	"| `/ralph stop` | kill the agent now, and push nothing more |\n" +
	"| `/ralph resume [guidance]` | go on, with a tripped limit renewed and your guidance in later prompts |\n" +
	"| `/ralph approve` | say yes to what Ralph last asked |\n" +
	"| `/ralph fix TEXT` | have something fixed before the next task |\n" +
	"| `/ralph skip TASK` | drop a task, by its id or title |\n" +
	"| `/ralph status` | hear where the run stands |\n" +
	"| `/ralph help` | see this |"

// Declined answers a labelling by someone who is no writer.
func Declined(by, label string) string {
	return fmt.Sprintf("Ralph has not started: %s added the `%s` label, and only someone with write permission on this repository can start a run. "+
		"A writer can remove the label and add it again.", Inline(by, 60), Inline(label, 60))
}

// NoRun answers a command on an issue that has no run.
func NoRun(label string) string {
	return fmt.Sprintf("Ralph has no run here. To start one, a writer adds the `%s` label.\n\n%s", Inline(label, 60), Help)
}

// Notice tells whoever started the run that it has come to rest. An edit of the
// status comment would notify nobody.
func (r Run) Notice(starter string) string {
	var p page
	p.add("@"+starter+" "+r.headline(), r.advice())
	p.detail(r.Step.Question)
	if r.Step.State == loop.Done {
		p.add(list(r.taskLines(), 40_000))
	}
	if r.Step.State == loop.Ready {
		p.add(r.tally())
		if n := len(r.expectations()); n > 0 {
			p.add("⚠️ Look at " + loop.Count(n, "change") + " to what existing tests expect, at the top of the pull request.")
		}
		p.add(r.progress())
	}
	return p.text()
}

// detail shows what a question is about. Words wrap, as a phone needs, and are
// never folded, since they are what is to be read. Long output is.
func (p *page) detail(q loop.Question) {
	words := []loop.Topic{loop.AboutPlan, loop.AboutAnswer, loop.AboutDiscovered, loop.AboutBreaker, loop.AboutReplan}
	switch {
	case strings.TrimSpace(q.Detail) == "":
	case slices.Contains(words, q.Topic):
		p.add(Quote(q.Detail, 50_000))
	case len(q.Detail) <= 1500:
		p.add(Block(q.Detail, 50_000))
	case q.Topic == loop.AboutHeld || q.Topic == loop.AboutEdit:
		p.fold("The change", Block(q.Detail, 50_000))
	default:
		p.fold("The output", Block(q.Detail, 50_000))
	}
}

// Summary answers /ralph status.
func (r Run) Summary() string {
	var p page
	p.add(r.headline(), r.advice(), r.progress())
	return p.text()
}

// Hint answers a remark that may have been meant for Ralph.
func Hint(topic loop.Topic) string {
	return "If that was meant for Ralph: it acts only on lines that start with `/ralph`. " + Advice(topic)
}

// advice says what to type.
func (r Run) advice() string {
	switch r.Step.State {
	case loop.Working, loop.Paused:
		return "Say `/ralph stop` to stop it, or `/ralph help` for more."
	case loop.Stopped:
		return "Say `/ralph resume` to go on."
	case loop.Done:
		if r.File != "" {
			return "To give it more to do, add a task to " + Inline(r.File+" on "+r.Base, 400) + " and say `/ralph resume`."
		}
		return "Add or untick a task to give it more to do."
	case loop.Merged:
		return ""
	case loop.Waiting, loop.Ready:
	}
	return Advice(r.Step.Question.Topic)
}

// Advice says what to type in answer to a question.
func Advice(topic loop.Topic) string {
	const approve, resume = "`/ralph approve`", "`/ralph resume`"
	switch topic {
	case loop.AboutSettings:
		return "Mend it, and Ralph goes on by itself. If it does not, say " + resume + "."
	case loop.AboutEdit:
		return "Say " + approve + " to accept the new text, or put the old text back."
	case loop.AboutNearMiss:
		return "Mend it, or say " + approve + " to go on without it."
	case loop.AboutRedBase:
		return "Say " + approve + " if so. If not, mend the base or the gate, or say " + resume + " to try it again."
	case loop.AboutPlan:
		return "Say " + approve + " to write it into the issue and start, say " + resume + " and what to change, or write a checklist yourself."
	case loop.AboutCheckpoint:
		return "When it is done, tick it or say " + approve + "."
	case loop.AboutHeld:
		return "Say " + approve + " to push it, or " + resume + " and what to do instead."
	case loop.AboutAnswer:
		return "To accept that, resolve the thread or say " + approve + ". To insist, reply in the thread or say " + resume + " and why."
	case loop.AboutDiscovered:
		return "Say " + approve + " to add them, or " + resume + " to leave them as follow-ups."
	case loop.AboutBlocked:
		return "Say " + resume + " and your answer, or `/ralph skip` and the task."
	case loop.AboutBreaker:
		return "Say " + resume + " and any guidance to try again, or `/ralph skip` and the task."
	case loop.AboutReplan:
		return "Say " + approve + " to take the proposed tasks, or " + resume + " and any guidance to try the present ones again."
	case loop.AboutLimit:
		return "Say " + resume + " to renew it and go on."
	case loop.AboutDaily:
		return "Ralph goes on by itself at midnight, UTC. Resuming does not renew this budget."
	case loop.AboutStuck:
		return "Mend that, then say " + resume + "."
	case loop.AboutReview:
		return "Say " + resume + " to try the review again, or " + approve + " to go on without it."
	case loop.AboutDraft:
		return "Mark it ready for review, or say " + resume + " to have Ralph do so."
	case loop.AboutChecks:
		return "Ralph goes on by itself when the check turns green. Say " + resume + " to have it look again."
	case loop.AboutNoCI:
		return "Review the pull request. Say " + approve + " to merge it all the same."
	case loop.AboutRule:
		return "The approval stands, and Ralph merges when this is met."
	case loop.AboutMerge:
		return "Review the pull request, then merge it or say " + approve + "."
	case loop.AboutHandover:
		return "Review the pull request and merge it. Ralph does not merge here (merge.when)."
	}
	return ""
}

// Reply is Ralph's answer to a finding. Outside a thread it says which finding.
func (r Run) Reply(f *loop.Finding) string {
	var p page
	if f.Source != iteration.Thread {
		p.add("On “" + Inline(f.Headline(), 240) + "”:")
	}
	if f.Outcome == iteration.Fixed {
		p.add("Fixed in " + r.commit(f.Commit) + ".")
	} else {
		p.add("Answered, with no change for it.")
	}
	if strings.TrimSpace(f.Reply) != "" {
		p.add(Quote(f.Reply, 8_000))
	}
	return p.text()
}

// Check returns the title and the summary of the ralph check on a commit.
func Check(role iteration.Role, a iteration.Attempt) (title, summary string) {
	if role == iteration.Tick {
		return "Only the backlog changed", "This commit ticks a task and changes no code, so the gate did not run."
	}
	if len(a.Gate.Commands) == 0 {
		return "Unverified: there is no gate", "Set `gate` in `.github/ralph.yml`, and Ralph pushes only what passes it."
	}
	var p page
	p.add(Block("$ "+strings.Join(a.Gate.Commands, "\n$ "), 2_000))
	if e := a.Evidence; e.Grade != "" {
		p.add("Evidence: **" + string(e.Grade) + "**. " + Inline(e.Note, 1_000))
	}
	if a.Gate.Output != "" {
		p.add(Block(a.Gate.Output, 50_000))
	}
	return "The gate is green", p.text()
}
