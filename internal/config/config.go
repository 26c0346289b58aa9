// Package config turns Ralph's YAML files into valid settings. A file is
// parsed and never executed.
//
// Settings come in layers, each laid over the last: [Defaults], the server's
// file ([LoadServer]), then an organisation's and a repository's files
// ([Server.Resolve]), or a checkout's files, variables and flags
// ([Server.Local]). Groups of keys merge key by key; a list is replaced whole.
// A repository's file is decoded into a [Repo], which has no field that reaches
// the host, so no check has to remember to refuse one.
//
// The structs are the only description of the files. A field's tags say what it
// accepts:
//
//	required  it may not be empty, nor left out of a list's item
//	min, max  bounds, written as the value is; no number may be negative
//	positive  it may not be zero
//	form      the form of its text, or of each item's, by its name in forms
//	keys      the form of a map's keys
//
// The JSON Schemas, the reference page and the examples are made from those
// tags, the fields' comments and [Defaults]. After changing any of them, run
// go generate ./internal/config.
package config

//go:generate go run ./reference

import (
	"runtime"
	"time"
)

// Defaults returns the settings that hold when no file says otherwise.
func Defaults() Server {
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
		Sandbox: DefaultSandbox(runtime.GOOS),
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
			Settle:       Duration{5 * time.Second},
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
