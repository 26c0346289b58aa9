package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"ralph/internal/iteration"
)

// The bounds on a result, whose parts end up in comments and later prompts.
const (
	maxResult = 1 << 20
	maxItems  = 500
	maxMemory = 16 << 10
)

// readResult reads the file that an agent left, or whatever it put in its place.
func readResult(path string, mask func(string) string) (iteration.Result, error) {
	content, err := readRegular(path)
	if err != nil {
		return iteration.Result{}, err
	}
	var r iteration.Result
	if err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &r); err != nil {
		return iteration.Result{}, fmt.Errorf("it is not the JSON that the prompt describes (%w)", err)
	}
	bound(&r, mask)
	switch r.Status {
	case iteration.Done, iteration.Partial, iteration.AlreadyDone, iteration.Reported, iteration.TestFirst, iteration.Blocked:
		return r, nil
	}
	return iteration.Result{}, fmt.Errorf("%q is not one of the statuses", r.Status)
}

func readRegular(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the file was not written")
	} else if err != nil {
		return nil, errors.New("it is not a plain, readable file")
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	content, err := io.ReadAll(io.LimitReader(file, maxResult+1))
	if len(content) > maxResult {
		return nil, errors.New("it is larger than 1 MB")
	}
	return content, err
}

// bound masks and shortens every string of a result.
func bound(r *iteration.Result, mask func(string) string) {
	tame := func(size int, texts ...*string) {
		for _, text := range texts {
			*text = clip(strings.TrimSpace(mask(printable(*text))), size)
		}
	}
	tame(maxText, &r.Summary)
	tame(maxMemory, &r.Memory)
	tame(maxWord, (*string)(&r.Status), &r.Type, &r.Scope)
	for _, titles := range []*[]string{&r.Finished, &r.NewTasks, &r.ExitCriteria} {
		var kept []string
		for _, title := range first(maxItems, *titles) {
			if tame(maxLine, &title); title != "" {
				kept = append(kept, strings.Join(strings.Fields(title), " "))
			}
		}
		*titles = kept
	}
	r.Findings, r.Criteria = first(maxItems, r.Findings), first(maxItems, r.Criteria)
	for i := range r.Findings {
		f := &r.Findings[i]
		tame(maxWord, &f.ID, (*string)(&f.Outcome))
		tame(maxLine, &f.Path)
		tame(maxText, &f.Reply, &f.Body)
		f.Line = max(f.Line, 0)
	}
	for i := range r.Criteria {
		c := &r.Criteria[i]
		tame(maxWord, &c.ID, (*string)(&c.Verdict))
		tame(maxLine, &c.Reason)
	}
}

func first[T any](n int, items []T) []T { return items[:min(n, len(items))] }
