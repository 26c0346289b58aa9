package sandbox

import (
	"fmt"
	"strconv"
	"time"

	"ralph/internal/config"
)

// A Reason is why a command ended.
type Reason string

// The reasons. With any but Exited, the command was killed.
const (
	Exited    Reason = ""
	Time      Reason = "time"
	Silence   Reason = "silence"
	Memory    Reason = "memory"
	Processes Reason = "processes"
	LogSize   Reason = "log size"
	Cancelled Reason = "cancelled"
)

// An Exit is how a command ended.
type Exit struct {
	// Code is as a shell shows it: 127 for a program that was not found, and
	// 128 plus the signal for one that was killed. It is 0 only if Exited.
	Code   int
	Reason Reason
	// Cap is the cap that was passed, such as "20m" or "8GB".
	Cap string
}

// killed is the code of a process that got SIGKILL.
const killed = 128 + 9

// OK reports whether the command ended by itself with code 0.
func (e Exit) OK() bool {
	return e.Reason == Exited && e.Code == 0
}

// String completes a sentence that starts with "The agent" or "The gate".
func (e Exit) String() string {
	switch e.Reason {
	case Time:
		return "ran past its time limit of " + e.Cap
	case Silence:
		return "was silent for " + e.Cap + " (caps.silence)"
	case Memory:
		return "passed the memory cap of " + e.Cap + " (caps.memory)"
	case Processes:
		return "passed the cap of " + e.Cap + " processes and threads (caps.processes)"
	case LogSize:
		return "passed the log size cap of " + e.Cap + " (caps.log)"
	case Cancelled:
		return "was cancelled"
	case Exited:
	}
	return fmt.Sprintf("exited with code %d", e.Code)
}

// killedFor returns the exit of a command that was ended for a reason.
func (s *Sandbox) killedFor(reason Reason, c *Command) Exit {
	exit := Exit{Code: killed, Reason: reason}
	switch reason {
	case Time:
		exit.Cap = durationWords(c.Timeout)
	case Silence:
		exit.Cap = durationWords(c.Silence)
	case Memory:
		exit.Cap = sizeWords(s.caps.Memory)
	case Processes:
		exit.Cap = strconv.Itoa(s.caps.Processes)
	case LogSize:
		exit.Cap = sizeWords(s.caps.Log)
	case Cancelled, Exited:
	}
	return exit
}

func durationWords(d time.Duration) string {
	if d%time.Minute == 0 {
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return d.Round(time.Millisecond).String()
}

func sizeWords(size config.Size) string {
	n, unit := int64(size), "B"
	for _, next := range []string{"KB", "MB", "GB"} {
		if n%1024 != 0 {
			break
		}
		n, unit = n/1024, next
	}
	return strconv.FormatInt(n, 10) + unit
}
