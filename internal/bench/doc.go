// Package bench measures the real server, as a process of its own, against the
// simulator on loopback. It has only benchmarks, and they need Linux and bwrap:
//
//	go test ./internal/bench -bench . -timeout 30m
//
// Each does a fixed amount of work, whatever -benchtime says, and takes both
// sides of its ratio in the same run. docs/performance.md has the method.
package bench
