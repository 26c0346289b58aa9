package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"ralph/internal/backlog"
	"ralph/internal/iteration"
	"ralph/internal/local"
)

type backlogCmd struct {
	File string `arg:"" help:"A Markdown checklist, a spec-kit tasks.md or a prd.json."`
	JSON bool   `name:"json" help:"Print JSON."`
}

// preview is the output of ralph backlog --json. Its lists are never null.
type preview struct {
	Format   backlog.Format        `json:"format"`
	Tasks    []previewTask         `json:"tasks"`
	Next     *string               `json:"next"`
	Criteria []iteration.Criterion `json:"criteria"`
	LeftOut  []backlog.LeftOut     `json:"left_out"`
	Warnings []string              `json:"warnings"`
}

type previewTask struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Done     bool     `json:"done"`
	Human    bool     `json:"human"`
	Model    string   `json:"model,omitempty"`
	Criteria []string `json:"criteria,omitempty"`
}

func (c backlogCmd) Run(ctx context.Context, con *console) error {
	b, err := local.Backlog(ctx, c.File)
	if err != nil {
		return exitError{exitUsage, err}
	}
	p := previewOf(b)
	if c.JSON {
		return printJSON(con.stdout, p)
	}
	_, err = io.WriteString(con.stdout, local.Printable(p.String()))
	return err
}

func previewOf(b backlog.Backlog) preview {
	p := preview{
		Format: b.Format, Tasks: []previewTask{}, Warnings: []string{},
		Criteria: append([]iteration.Criterion{}, b.Criteria...),
		LeftOut:  append([]backlog.LeftOut{}, b.LeftOut...),
	}
	for _, t := range b.Tasks {
		p.Tasks = append(p.Tasks, previewTask{t.ID, t.Title, t.Done, t.Human, t.Model, t.Criteria})
	}
	if next := b.Next(1); next != nil {
		p.Next = &next[0].ID
	}
	for _, w := range b.Warnings {
		p.Warnings = append(p.Warnings, w.String())
	}
	if b.File != "" {
		p.Warnings = append(p.Warnings, "as an issue, this would take its tasks from "+b.File)
	}
	return p
}

func (p preview) String() string {
	var b strings.Builder
	done, width := 0, 0
	for _, t := range p.Tasks {
		width = max(width, len(t.ID))
	}
	for _, t := range p.Tasks {
		box, note := "[ ]", ""
		if t.Done {
			box, done = "[x]", done+1
		}
		if t.Human {
			note = " (checkpoint)"
		}
		fmt.Fprintf(&b, "%s %-*s  %s%s\n", box, width, t.ID, t.Title, note)
	}
	for _, c := range p.Criteria {
		fmt.Fprintf(&b, "Exit criterion: %s\n", c.Text)
	}
	for _, l := range p.LeftOut {
		fmt.Fprintf(&b, "Left out: %s (%s)\n", l.Title, l.Reason)
	}
	for _, w := range p.Warnings {
		fmt.Fprintf(&b, "Warning: %s\n", w)
	}
	switch {
	case p.Next != nil:
		fmt.Fprintf(&b, "\n%d of %d done. Next: %s\n", done, len(p.Tasks), *p.Next)
	case done > 0:
		fmt.Fprintf(&b, "\nAll %d done.\n", done)
	}
	return b.String()
}

func printJSON[T any](w io.Writer, value T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}
