package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"ralph/internal/local"
)

type statusCmd struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// statusReport is the output of ralph status --json. Its lists are never null.
type statusReport struct {
	Local []local.Summary `json:"local"`
}

func (c statusCmd) Run(ctx context.Context, con *console) error {
	runs, err := local.Runs(ctx, ".")
	if err != nil {
		return err
	}
	report := statusReport{Local: append([]local.Summary{}, runs...)}
	if c.JSON {
		return printJSON(con.stdout, report)
	}
	_, err = io.WriteString(con.stdout, report.String())
	return err
}

func (r statusReport) String() string {
	var entries []string
	for _, run := range r.Local {
		entry := fmt.Sprintf("%s on %s: %s (%s)\n  %s\n  %s\n",
			run.File, run.Branch, run.State, run.Updated.Format(time.DateTime), run.Reason, run.Progress())
		if run.Log != "" {
			entry += "  Log: " + run.Log + "\n"
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return "There are no runs here. Start one with: ralph run FILE\n"
	}
	return strings.Join(entries, "\n")
}
