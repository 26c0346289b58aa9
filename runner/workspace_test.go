package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"ralph/internal/git/gittest"
	"ralph/internal/iteration"
)

func TestTidyRemovesOnlyWhatNobodyUses(t *testing.T) {
	g := newRig(t, nil)
	r := g.runner(noAgent)
	tidy := func(after time.Duration) string {
		must(0, r.Tidy(time.Now().Add(after)))
		workdirs, _ := os.ReadDir(filepath.Join(g.dir, workFolder))
		repos, _ := os.ReadDir(filepath.Join(g.dir, reposFolder))
		return fmt.Sprint(len(workdirs), " workdirs, ", len(repos), " mirrors")
	}
	expired := g.server.Retention.Mirrors.Duration + time.Hour
	g.equal("at first", tidy(0), "0 workdirs, 0 mirrors")

	gittest.Write(t, g.dir, files{workFolder + "/orphan/tree/file": "x"})
	g.onSave(iteration.Unjudged, func() error {
		g.equal("in mid-iteration", tidy(expired), "1 workdirs, 1 mirrors")
		return nil
	})
	g.run("mkdir -p frozen/inner; touch new; chmod 500 frozen"+done, iteration.Landed)
	g.equal("afterwards", tidy(time.Hour), "0 workdirs, 1 mirrors")
	g.equal("past retention", tidy(expired), "0 workdirs, 0 mirrors")
}

func TestJobsOnOneRepositoryRunAtOnce(t *testing.T) {
	g := newRig(t, nil)
	const jobs = 3
	r := g.runner(fmt.Sprintf(`touch "$OUT/$$"; until [ "$(ls "$OUT" | wc -l)" -ge %d ]; do sleep 0.05; done; echo $$ >new`, jobs) + done)
	group, ctx := errgroup.WithContext(context.Background())
	for i := range jobs {
		job := g.job
		job.Order.Branch, job.Save, job.Log = fmt.Sprint("ralph/", i), nil, nil
		group.Go(func() error {
			a, err := r.Run(ctx, job)
			if a.Verdict != iteration.Landed {
				return fmt.Errorf("%s: %q: %s: %w", job.Order.Branch, a.Verdict, a.Reason, err)
			}
			return nil
		})
	}
	must(0, group.Wait())
}
