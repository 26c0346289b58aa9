package web

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"ralph/internal/loop"
)

// scrapeTime is Prometheus's own default for a scrape.
const scrapeTime = 10 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("ralph_"+name, help, labels, nil)
}

var (
	runsMetric     = describe("runs", "Runs, by state.", "state")
	queueMetric    = describe("queue_length", "Deliveries, woken runs and iterations that wait for a worker.", "kind")
	ageMetric      = describe("queue_age_seconds", "How long the oldest queued iteration has waited.")
	runningMetric  = describe("iterations_running", "Iterations that a worker holds.")
	outcomesMetric = describe("attempts_total", "Attempts that have ended.", "role", "verdict")
	tokensMetric   = describe("tokens_total", "Tokens of model requests.", "kind")
	dollarsMetric  = describe("spend_dollars_total", "The cost of model requests, at the prices in the server's file.")
	quotaMetric    = describe("github_rate_limit_remaining", "Requests left this hour, as this process last heard.", "installation", "resource")
)

func metrics(o Options) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{o}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads its figures from the store at each scrape, so that they
// outlast a restart and cover every worker.
type collector struct{ Options }

// Describe promises nothing, which lets registering go without a database.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTime)
	defer cancel()
	runs, runsErr := c.Store.RunCounts(ctx)
	queue, queueErr := c.Store.Queue(ctx)
	outcomes, outcomesErr := c.Store.Outcomes(ctx)
	spent, spentErr := c.Store.Spent(ctx)
	if err := errors.Join(runsErr, queueErr, outcomesErr, spentErr); err != nil {
		out <- prometheus.NewInvalidMetric(runsMetric, err)
		return
	}
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	counter := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, value, labels...)
	}

	for _, state := range loop.States {
		gauge(runsMetric, float64(runs[state]), string(state))
	}
	gauge(queueMetric, float64(queue.Deliveries), "delivery")
	gauge(queueMetric, float64(queue.Turns), "run")
	gauge(queueMetric, float64(queue.Waiting), "iteration")
	gauge(runningMetric, float64(queue.Running))
	var age time.Duration
	if !queue.Oldest.IsZero() {
		age = max(0, c.Now().Sub(queue.Oldest))
	}
	gauge(ageMetric, age.Seconds())
	for _, o := range outcomes {
		counter(outcomesMetric, float64(o.Attempts), string(o.Role), string(o.Verdict))
	}
	counter(tokensMetric, float64(spent.Input), "input")
	counter(tokensMetric, float64(spent.Output), "output")
	counter(tokensMetric, float64(spent.CacheRead), "cache_read")
	counter(tokensMetric, float64(spent.CacheWrite), "cache_write")
	counter(dollarsMetric, spent.USD)
	for _, q := range c.Quotas() {
		gauge(quotaMetric, float64(q.Left), strconv.FormatInt(q.Installation, 10), q.Resource)
	}
}
