package loop

import (
	"slices"

	"ralph/internal/iteration"
)

// Tasks returns the backlog's tasks, counting as done those that the run has
// finished and not yet ticked, and those that a writer skipped.
func (s *Snapshot) Tasks() []iteration.Task {
	settled := map[string]bool{}
	for _, r := range s.Ledger.Tasks {
		settled[r.Task.Key] = !r.Ticked
	}
	tasks := slices.Clone(s.Backlog.Tasks)
	for i, t := range tasks {
		tasks[i].Done = t.Done || settled[t.Key]
	}
	return tasks
}

func (s *Snapshot) nextTasks() []iteration.Task {
	b, carried := s.Backlog, s.carried()
	b.Tasks = s.Tasks()
	for i, t := range b.Tasks {
		b.Tasks[i].Done = t.Done || hasTask(carried, t.Key)
	}
	return b.Next(s.Config.Limits.Batch)
}

// carried returns the open tasks whose failing tests are written.
func (s *Snapshot) carried() []iteration.Task {
	if s.Ledger.TestFirst == nil {
		return nil
	}
	return slices.DeleteFunc(s.Tasks(), func(t iteration.Task) bool {
		return t.Done || !hasTask(s.Ledger.TestFirst.Tasks, t.Key)
	})
}

func hasTask(tasks []iteration.Task, key string) bool {
	return slices.ContainsFunc(tasks, func(t iteration.Task) bool { return t.Key == key })
}
