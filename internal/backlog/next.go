package backlog

import (
	"slices"

	"ralph/internal/iteration"
)

// maxBatch is the most tasks that one iteration takes, whatever is asked for.
const maxBatch = 5

// Next returns the tasks of the next iteration, going by their Done fields as
// they are now, or nil if all are done. Only spec-kit tasks come in a batch:
// neighbours of one phase and story that ask for the same model. A checkpoint
// is always alone.
func (b Backlog) Next(batch int) []iteration.Task {
	open := b.open()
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

func (b Backlog) open() []iteration.Task {
	return slices.DeleteFunc(slices.Clone(b.Tasks), func(t iteration.Task) bool { return t.Done })
}
