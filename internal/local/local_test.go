package local

import "testing"

// The stories of whole runs are in cmd/ralph/testdata/run.

func TestIssueOf(t *testing.T) {
	for branch, want := range map[string]int{
		"069-login": 69, "ralph/7-2fa": 7, "fix/12": 12,
		"main": 0, "v2-login": 0, "release/1.2": 0, "2026-03-01-tidy": 0, "20260301-093000-login": 0,
	} {
		if got := issueOf(branch); got != want {
			t.Errorf("issueOf(%q) = %d, want %d", branch, got, want)
		}
	}
}
