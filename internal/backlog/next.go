package backlog

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/iteration"
)

// maxBatch is the most tasks that one iteration takes, whatever is asked for.
const maxBatch = 5

// Next returns the tasks of the next iteration, going by their Done fields as
// they are now, or nil if all are done. Only spec-kit tasks come in a batch:
// neighbours of one phase and story that ask for the same model. A checkpoint
// is always alone.
func (b Backlog) Next(batch int) []iteration.Task {
	open := slices.DeleteFunc(slices.Clone(b.Tasks), func(t iteration.Task) bool { return t.Done })
	isOpen := make(map[string]bool, len(open))
	for _, t := range open {
		isOpen[t.Key] = true
	}
	best := -1
	for i, t := range open {
		p := b.places[t.Key]
		ready := !slices.ContainsFunc(p.needs, func(id string) bool { return isOpen[idKey(id)] })
		if ready && (best < 0 || p.rank < b.places[open[best].Key].rank) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	end := best + 1
	for end < len(open) && end-best < min(batch, maxBatch) && b.together(open[best], open[end]) {
		end++
	}
	return slices.Clip(open[best:end])
}

func (b Backlog) together(first, next iteration.Task) bool {
	group := b.places[first.Key].group
	return group != "" && group == b.places[next.Key].group &&
		!first.Human && !next.Human && first.Model == next.Model
}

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
	open := slices.DeleteFunc(slices.Clone(b.Tasks), func(t iteration.Task) bool { return t.Done })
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
