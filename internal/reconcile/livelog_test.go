package reconcile

import (
	"strings"
	"testing"
)

func TestTheLiveLogSplitsNoCharacterAndIsCutOnce(t *testing.T) {
	var l liveLog
	write := func(text string) string {
		_, _ = l.Write([]byte(text))
		return l.take()
	}
	if first, second := write("a\xe2\x82"), write("\xac"); first != "a" || second != "€" {
		t.Errorf("the pieces are %q and %q", first, second)
	}
	if cut := write(strings.Repeat("x", maxStoredLog)); strings.Count(cut, "x") != maxStoredLog-len("a€") || !strings.Contains(cut, "cut here") {
		t.Errorf("the log ends in %q, after %d bytes", cut[len(cut)-40:], len(cut))
	}
	if more := write("more"); more != "" {
		t.Errorf("after the cut came %q", more)
	}
}
