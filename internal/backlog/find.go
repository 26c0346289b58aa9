package backlog

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"ralph/internal/iteration"
)

// Find returns the task that a person means by an id, a number, a title or a
// part of one. Where several fit and only one is open, it is that one. The error
// is written for that person.
func (b Backlog) Find(typed string) (iteration.Task, error) {
	want := folded(typed)
	if want == "" {
		return iteration.Task{}, errors.New("name a task by its id, its number or a part of its title")
	}
	number, err := strconv.Atoi(strings.TrimPrefix(strings.TrimPrefix(want, "task "), "#"))
	isNumber := err == nil
	for _, fits := range []func(i int, t iteration.Task) bool{
		func(_ int, t iteration.Task) bool { return folded(t.ID) == want },
		func(_ int, t iteration.Task) bool { return folded(t.Title) == want },
		func(_ int, t iteration.Task) bool {
			return isNumber && want[0] == '#' && b.Issues[t.Key] == number && number > 0
		},
		func(i int, _ iteration.Task) bool { return isNumber && i+1 == number },
		func(_ int, t iteration.Task) bool {
			return !isNumber && strings.Contains(folded(t.ID+" "+t.Title), want)
		},
	} {
		var all, open []iteration.Task
		for i, t := range b.Tasks {
			if !fits(i, t) {
				continue
			}
			if all = append(all, t); !t.Done {
				open = append(open, t)
			}
		}
		switch {
		case len(open) == 1:
			return open[0], nil
		case len(all) == 1:
			return all[0], nil
		case len(all) > 1:
			return iteration.Task{}, fmt.Errorf("%.80q fits several tasks; give the id of one: %s", typed, list(all))
		}
	}
	open := b.open()
	if len(open) == 0 {
		return iteration.Task{}, fmt.Errorf("no task fits %.80q, and none is open", typed)
	}
	return iteration.Task{}, fmt.Errorf("no task fits %.80q; give the id of an open one: %s", typed, list(open))
}

var decoration = strings.NewReplacer("`", "", "*", "", `"`, "", "'", "", "“", "", "”", "", "’", "")

// folded drops what differs between a title and a person's copy of it.
func folded(s string) string {
	return strings.TrimRight(strings.Join(strings.Fields(decoration.Replace(strings.ToLower(s))), " "), ".")
}

func list(tasks []iteration.Task) string {
	const most = 5
	var names []string
	for _, t := range tasks[:min(len(tasks), most)] {
		names = append(names, fmt.Sprintf("%s (%.60s)", t.ID, t.Title))
	}
	if len(tasks) > most {
		names = append(names, fmt.Sprintf("and %d more", len(tasks)-most))
	}
	return strings.Join(names, ", ")
}
