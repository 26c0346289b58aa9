package sandbox

import (
	"fmt"

	"ralph/internal/config"
)

// The resource limits lie above the caps. They hold between two looks of the
// watch, but a refused fork or allocation tells nobody, so it is the watch that
// should get there first and name the cap. RLIMIT_DATA also counts memory that
// a runtime has only reserved.
const (
	spareMemory    = 4 << 30
	spareProcesses = 64
)

func describeCaps(caps config.Caps, cgroups bool) string {
	how := "resource limits (prlimit's data and nproc), as no cgroup is delegated"
	if cgroups {
		how = "cgroups"
	}
	return fmt.Sprintf("Memory (%s) and processes (%d) are capped by a watch and by %s; each tmpfs holds %s.",
		sizeWords(caps.Memory), caps.Processes, how, sizeWords(caps.Tmp))
}
