package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ralph/internal/iteration"
	"ralph/internal/store"
)

func (s *site) spend(daysAgo int, spend iteration.Spend) {
	s.now = s.now.AddDate(0, 0, -daysAgo)
	s.check(s.store.AddSpend(s.t.Context(), store.Run{ID: "1-1-1"}, 1, spend))
	s.now = s.now.AddDate(0, 0, daysAgo)
}

func TestChartShowsThirtyDaysOfSpend(t *testing.T) {
	s := newSite(t, "")
	s.expect("/", http.StatusOK, "No model request")

	s.spend(1, iteration.Spend{Input: 1500, Unpriced: 1500})
	s.expect("/", http.StatusOK, "<b>1.5k</b> tokens", "<span>2k</span>", `height="75.00%"`)

	s.spend(30, iteration.Spend{Input: 1, USD: 100})
	s.spend(29, iteration.Spend{Output: 20, CacheRead: 300, USD: 1})
	s.spend(0, iteration.Spend{CacheWrite: 4000, USD: 3.5})
	page := s.expect("/", http.StatusOK, "<b>$4.50</b>", "<span>$4</span>", "<span>2 Mar</span>", `height="25.00%"`, `height="87.50%"`, "have no price")
	if bars := strings.Count(page, "<rect"); bars != 2 {
		t.Errorf("%d bars, want 2", bars)
	}
	s.expect("/metrics", http.StatusOK, "ralph_spend_dollars_total 104.5\n", `ralph_tokens_total{kind="input"} 1501`,
		`ralph_tokens_total{kind="output"} 20`, `ralph_tokens_total{kind="cache_read"} 300`, `ralph_tokens_total{kind="cache_write"} 4000`)
}

func TestFiguresAreShort(t *testing.T) {
	got := fmt.Sprintln(compact(999), compact(999_499), compact(999_500), compact(12_345_678), compact(2e12),
		dollars(0.5), dollars(20), roundUp(0.001), roundUp(10), roundUp(10.1), ago(-time.Hour), ago(119*time.Minute), ago(50*time.Hour))
	if want := "999 999k 1M 12.3M 2000.0B $0.50 $20 0.02 20 20 just now 1 hour ago 2 days ago\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestDiffIsReadFileByFile(t *testing.T) {
	got := parseDiff(`diff --git a/my b/q.sql b/my b/q.sql
index 1111111..2222222 100644
--- a/my b/q.sql
+++ b/my b/q.sql
@@ -1,2 +1,2 @@
 select
--- a comment
+++ two pluses
diff --git a/old b/new
rename from old
[the rest is cut]`)
	want := diff{Added: 1, Removed: 1, Files: []*fileDiff{
		{"my b/q.sql", []diffLine{{aside, "@@ -1,2 +1,2 @@"}, {unchanged, " select"}, {removed, "--- a comment"}, {added, "+++ two pluses"}}},
		{"a/old b/new", []diffLine{{aside, "rename from old"}, {aside, "[the rest is cut]"}}},
	}}
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
}
