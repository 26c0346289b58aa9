package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/local"
	"ralph/internal/loop"
	"ralph/internal/store"
)

type statusCmd struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// statusReport is the output of ralph status --json. Its lists are never null.
type statusReport struct {
	Local  []local.Summary `json:"local"`
	Server []serverRun     `json:"server"`
}

type serverRun struct {
	ID         store.RunID `json:"id"`
	Repository string      `json:"repository"`
	Issue      int         `json:"issue"`
	Pull       int         `json:"pull,omitempty"`
	Title      string      `json:"title"`
	Branch     string      `json:"branch"`
	State      loop.State  `json:"state"`
	Reason     string      `json:"reason"`
	Updated    time.Time   `json:"updated"`
}

func (c statusCmd) Run(ctx context.Context, con *console) error {
	runs, err := local.Runs(ctx, ".")
	if err != nil {
		return err
	}
	report := statusReport{Local: append([]local.Summary{}, runs...)}
	if report.Server, err = serverRuns(ctx, con.getenv); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(con.stdout, report)
	}
	_, err = io.WriteString(con.stdout, local.Printable(report.String()))
	return err
}

// serverRuns creates no database where there is none.
func serverRuns(ctx context.Context, getenv func(string) string) ([]serverRun, error) {
	listed := []serverRun{}
	if getenv("HOME")+getenv("XDG_STATE_HOME")+getenv("RALPH_DATA_DIR")+getenv("RALPH_DATABASE_URL") == "" {
		return listed, nil // there is nowhere for one to be
	}
	env, err := config.LoadEnv(getenv)
	if err != nil {
		return nil, exitError{exitUsage, err}
	}
	if _, err := os.Stat(filepath.Join(env.DataDir, store.File)); os.IsNotExist(err) && env.DatabaseURL == "" {
		return listed, nil
	}
	db, err := store.Open(ctx, store.Options{Dir: env.DataDir, URL: env.DatabaseURL})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	runs, err := db.Runs(ctx)
	for _, r := range runs {
		listed = append(listed, serverRun{r.ID, r.Repo.FullName(), r.Issue, r.Pull, r.Title, r.Branch, r.State, r.Reason, r.Updated})
	}
	return listed, err
}

func (r statusReport) String() string {
	var entries []string
	for _, run := range r.Local {
		entry := fmt.Sprintf("%s on %s: %s (%s)\n  %s\n  %s\n",
			run.File, run.Branch, run.State, run.Updated.Format(time.DateTime), indent(run.Reason), run.Progress())
		if run.Log != "" {
			entry += "  Log: " + run.Log + "\n"
		}
		entries = append(entries, entry)
	}
	for _, run := range r.Server {
		entries = append(entries, fmt.Sprintf("%s#%d %q: %s (%s)\n  %s\n",
			run.Repository, run.Issue, run.Title, run.State, run.Updated.Local().Format(time.DateTime), indent(run.Reason)))
	}
	if len(entries) == 0 {
		return "There are no runs here. Start one with: ralph run FILE\n"
	}
	return strings.Join(entries, "\n")
}

func indent(reason string) string { return strings.ReplaceAll(reason, "\n", "\n  ") }
