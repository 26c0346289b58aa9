// Package config turns Ralph's YAML files into valid settings. A file is
// parsed and never executed.
package config

import "time"

// Duration is a length of time, written as 90s or 20m.
type Duration struct{ time.Duration }

// Size is a number of bytes, written as 512MB or 4GB.
type Size int64

// The units of a Size.
const (
	KB Size = 1 << (10 * (iota + 1))
	MB
	GB
)

// Defaults returns the settings that hold when no file says otherwise.
func Defaults() Server {
	const day = 24 * time.Hour
	return Server{
		Repo: Repo{
			Label:  "ralph",
			Branch: "ralph/{issue}-{slug}",
			Title:  "{title}",
			Proof:  ProofReport,
			Review: Review{By: ReviewByAgent, When: ReviewAtEnd, MaxRounds: 3, Answered: Wait},
			Checks: Checks{BetweenTasks: Continue},
			Merge:  Merge{When: MergeApproved, Method: Squash},
			Commit: Commit{Scope: "ralph"},
			Limits: Limits{
				Iterations: 50, Stalls: 3, SameError: 5, Batch: 1, USD: 25,
				IterationTime: Duration{20 * time.Minute},
				GateTime:      Duration{15 * time.Minute},
			},
		},
		Sandbox: Bwrap,
		Caps: Caps{
			Silence: Duration{10 * time.Minute},
			Memory:  8 * GB, Processes: 2048, Requests: 300, Log: 64 * MB, Tmp: 2 * GB, Cache: 10 * GB,
		},
		Concurrency: Concurrency{Workers: 4, Repository: 4, Installation: 8},
		Retention: Retention{
			Deliveries: Duration{7 * day},
			Logs:       Duration{30 * day},
			Mirrors:    Duration{14 * day},
		},
		Timing: Timing{
			WriteGap:     Duration{time.Second},
			Lease:        Duration{30 * time.Second},
			Sweep:        Duration{time.Minute},
			Poll:         Duration{10 * time.Second},
			FirstCheck:   Duration{2 * time.Minute},
			CheckWait:    Duration{time.Hour},
			ReviewWait:   Duration{30 * time.Minute},
			Retry:        Duration{time.Second},
			Grace:        Duration{10 * time.Second},
			Shutdown:     Duration{20 * time.Second},
			PauseMargin:  Duration{2 * time.Minute},
			PauseMin:     Duration{time.Minute},
			PauseMax:     Duration{6 * time.Hour},
			PauseUnknown: Duration{15 * time.Minute},
		},
	}
}
