package gh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"
)

// The bounds of a detail, which goes into a prompt.
const (
	maxOutput      = 2000
	maxAnnotations = 10
	maxAnnotation  = 300
	// maxLog is how much of a job's log is searched for its failing part.
	maxLog = 256 << 20
)

// Detail is why a check is red, in a few kilobytes.
type Detail struct {
	// Output is the check's own title, summary and text.
	Output string
	// Annotations has the failures first.
	Annotations []Annotation
	// Log is the failing part of an Actions job's log, unless that has expired.
	Log string
}

// Annotation is a check's remark on a line.
type Annotation struct {
	Path    string
	Line    int
	Message string
}

// String sets the detail out as plain text.
func (d Detail) String() string {
	var notes []string
	for _, a := range d.Annotations {
		notes = append(notes, fmt.Sprintf("%s:%d: %s", a.Path, a.Line, a.Message))
	}
	return paragraphs(d.Output, strings.Join(notes, "\n"), d.Log)
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
}

// CheckDetail gathers what a check has to say. A status has only its summary.
func (r *Repo) CheckDetail(ctx context.Context, c Check) (Detail, error) {
	if c.IsStatus {
		return Detail{Output: c.Summary}, nil
	}
	var d Detail
	err := r.do(ctx, fmt.Sprintf("reading why the check %q failed", c.Name), func(n fullName) error {
		run, _, err := r.rest.Checks.GetCheckRun(ctx, n.owner, n.repo, c.RunID)
		if err != nil {
			return err
		}
		out := run.GetOutput()
		d.Output = clip(paragraphs(out.GetTitle(), out.GetSummary(), out.GetText()), maxOutput)
		if out.GetAnnotationsCount() > 0 {
			if d.Annotations, err = r.annotations(ctx, n, c.RunID); err != nil {
				return err
			}
		}
		if c.IsActions {
			d.Log, err = r.jobLog(ctx, n, c.RunID)
		}
		return err
	})
	return d, err
}

// annotations picks from the first page only: a linter can leave thousands.
func (r *Repo) annotations(ctx context.Context, n fullName, runID int64) ([]Annotation, error) {
	page, _, err := r.rest.Checks.ListCheckRunAnnotations(ctx, n.owner, n.repo, runID, &github.ListOptions{PerPage: perPage})
	var picked []Annotation
	for _, level := range []string{"failure", "warning", "notice"} {
		for _, a := range page {
			if a.GetAnnotationLevel() == level && len(picked) < maxAnnotations {
				picked = append(picked, Annotation{Path: a.GetPath(), Line: a.GetStartLine(), Message: clip(a.GetMessage(), maxAnnotation)})
			}
		}
	}
	return picked, err
}

func (r *Repo) jobLog(ctx context.Context, n fullName, jobID int64) (string, error) {
	link, _, err := r.rest.Actions.GetWorkflowJobLogs(ctx, n.owner, n.repo, jobID, 0)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrForbidden) {
		return "", nil // the rest of the detail is still worth having
	}
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
	if err != nil {
		return "", err
	}
	// The link carries its own signature, and is on a host that must not see the token.
	anonymous := http.Client{Transport: r.app.wire.next, Timeout: 4 * timeout}
	resp, err := anonymous.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return failingPart(io.LimitReader(resp.Body, maxLog))
	case http.StatusNotFound, http.StatusGone:
		return "", nil
	}
	return "", fmt.Errorf("downloading the log: %s", resp.Status)
}
