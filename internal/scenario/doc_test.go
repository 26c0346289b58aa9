// Package scenario tells what Ralph does as stories, each through HTTP and git:
// people act on the simulator, and the real server answers. Package apptest sets
// the stage.
package scenario

import (
	"flag"
	"fmt"
	"runtime"
	"testing"
)

// TestMain tells two stories for each core, unless -parallel says otherwise,
// since a story spends much of its time waiting for processes and the disk.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", fmt.Sprint(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	oneTask    = "- [ ] Add the model\n"
	twoTasks   = oneTask + "- [ ] Add the route\n"
	threeTasks = twoTasks + "- [ ] Add docs\n"
)
