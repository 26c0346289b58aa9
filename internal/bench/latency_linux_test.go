package bench

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// BenchmarkLatency times starts and stops. The agent holds a pipe open: opening
// it is the agent's start, and the end of the pipe is its death.
func BenchmarkLatency(b *testing.B) {
	const samples = 40
	dir := b.TempDir()
	pipe := filepath.Join(dir, "pipe")
	s := newStage(b, "sleep 600 >"+pipe, project(500))
	s.check(os.Chmod(dir, 0o755))
	s.check(syscall.Mkfifo(pipe, 0))
	s.check(os.Chmod(pipe, 0o666))
	s.Server.Mounts = []string{dir}
	s.serve()
	var starts, stops []time.Duration
	for range 1 + samples {
		run := s.Run(s.Repo, s.Repo.As(ghsim.Writer).OpenIssue("Names", tasks(1)))
		s.Settle()
		labelled := time.Now()
		run.Writer().Label(run.Number, "ralph")
		opened := make(chan *os.File, 1)
		var started time.Time
		go func() {
			agent, _ := os.Open(pipe)
			started = time.Now()
			opened <- agent
		}()
		s.until("the agent", func() bool { return len(opened) > 0 })
		agent := <-opened
		starts = append(starts, started.Sub(labelled))

		s.Settle()
		s.check(agent.SetReadDeadline(time.Now().Add(time.Minute)))
		stopped := time.Now()
		run.Writer().Comment(run.Number, "/ralph stop")
		_, err := io.ReadAll(agent)
		stops = append(stops, time.Since(stopped))
		s.check(err)
		s.check(agent.Close())
		run.Await(loop.Stopped)
	}
	// The first start makes the mirror.
	s.report("start-p95-ms", percentile(starts[1:], 95), 1000)
	s.report("stop-p95-ms", percentile(stops[1:], 95), 1000)
}

// BenchmarkWebhooks sends a run's own deliveries again under new ids, at a fixed
// rate whatever the answers, while two runs iterate as fast as they can.
func BenchmarkWebhooks(b *testing.B) {
	const rate, total = 200, 200 * 60
	s := newStage(b, instant, project(500))
	server := s.serve()
	s.iterate(3)
	deliveries := s.Sim.Deliveries()
	s.Label(tasks(1000))
	s.Label(tasks(1000))

	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: rate}}
	defer client.CloseIdleConnections()
	var (
		sending sync.WaitGroup
		refused atomic.Int64
		times   = make([]time.Duration, total)
	)
	start, before := time.Now(), len(s.pushed())
	for i := range total {
		due := start.Add(time.Duration(i) * time.Second / rate)
		time.Sleep(time.Until(due))
		sending.Go(func() {
			d := deliveries[i%len(deliveries)]
			mac := hmac.New(sha256.New, []byte(s.Env.WebhookSecret))
			mac.Write(d.Payload)
			request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, server.URL()+"/webhook", bytes.NewReader(d.Payload))
			request.Header.Set("Content-Type", "application/json")
			request.Header.Set("X-GitHub-Event", d.Event)
			request.Header.Set("X-GitHub-Delivery", fmt.Sprint("bench-", i))
			request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
			reply, err := client.Do(request)
			if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
				refused.Add(1)
			}
			times[i] = time.Since(due)
		})
	}
	sending.Wait()
	sent := time.Now()
	b.ReportMetric(float64(len(s.pushed())-before), "iterations")

	db, err := sql.Open("sqlite", "file:"+filepath.Join(server.DataDir, store.File)+"?_pragma=busy_timeout(30000)")
	s.check(err)
	defer db.Close()
	var stored, waiting int
	s.until("the deliveries to be handled", func() bool {
		s.check(db.QueryRowContext(b.Context(), `SELECT COUNT(*), COUNT(NULLIF(due, 0)) FROM deliveries WHERE id LIKE 'bench-%'`).Scan(&stored, &waiting))
		return waiting == 0
	})
	b.ReportMetric(time.Since(sent).Seconds(), "backlog-s")
	b.ReportMetric(median(times), "p50-ms")
	s.report("p99-ms", percentile(times, 99), 100)
	s.report("lost", float64(max(total-stored, int(refused.Load()))), 0)
}
