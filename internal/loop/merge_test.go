package loop

import (
	"testing"
	"time"
)

func TestARunIsReadyOnlyOnceOtherChecksCouldHaveShownUp(t *testing.T) {
	w := newWorld(t, oneTask)
	w.Timing.Settle.Duration = time.Minute
	w.play()
	equal(t, "the state", w.step.State, Working)
	w.Now = w.step.Until
	w.play().isReady()
}

func TestACleanRunAsksAboutAJobThatSkippedTheDraft(t *testing.T) {
	w := reviewed(t, oneTask)
	w.watch = func(step Step) {
		if step.Action == Undraft {
			w.Pull.Skipped = []string{"test"}
		}
	}
	w.play()
	equal(t, "the state", w.step.State, Working)
	w.Now = w.step.Until
	w.play().asks(AboutNoCI, "only part of CI", "not started since: test", "ready_for_review")
	w.approve().play().isMerged()
}
