// Package scenario tells what Ralph does as stories, each through HTTP and git:
// people act on the simulator, and the real server answers. Package apptest sets
// the stage.
package scenario

const (
	oneTask    = "- [ ] Add the model\n"
	twoTasks   = oneTask + "- [ ] Add the route\n"
	threeTasks = twoTasks + "- [ ] Add docs\n"
)
