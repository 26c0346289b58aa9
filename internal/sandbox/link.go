package sandbox

import (
	"encoding/json"
	"errors"
	"io"
	"net"
)

// A plan is what the supervisor is told to do. It travels over the link, so that
// no argument or variable shows in the host's process list.
type plan struct {
	Args []string
	Dir  string
	Env  []string
	// Ports are to be listened on, and handed to Ralph in this order.
	Ports  []int
	Limits limits
	// OneOutput gives standard output and error one pipe, which keeps their order.
	OneOutput bool
}

// limits are the caps that the supervisor enforces. A zero is no cap.
type limits struct {
	Memory    int64
	Processes int
	// Rlimits backs the watch with resource limits, where no cgroup does.
	Rlimits bool
	// Contained says that the sandbox sees its own cgroup, and so its kills.
	Contained bool
}

// A verdict is the supervisor's last word, sent when everything else is dead.
type verdict struct {
	Code   int
	Reason Reason
}

var (
	errNotStarted = errors.New("it did not start")
	errNoVerdict  = errors.New("the supervisor was killed")
)

// A link is Ralph's end of the connection with a supervisor.
type link interface {
	// begin sends the plan, and returns a listener for each of its ports.
	begin(plan) ([]net.Listener, error)
	// verdict waits for the command's end.
	verdict() (verdict, error)
	// hangUp has the supervisor kill everything, as Ralph's death would.
	hangUp()
	close()
}

func readVerdict(r io.Reader) (verdict, error) {
	var v verdict
	if err := json.NewDecoder(r).Decode(&v); err != nil {
		return verdict{}, errNoVerdict
	}
	return v, nil
}
