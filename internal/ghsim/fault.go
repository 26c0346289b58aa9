package ghsim

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"time"
)

// A Fault is a way for a request to fail. The zero value is no fault.
type Fault struct {
	Status int  // The reply's status; 502 if only After is set.
	HangUp bool // Close the connection instead of replying.
	After  bool // Let the request take effect first.
}

func (f Fault) refusal() error {
	status := cmp.Or(f.Status, http.StatusBadGateway)
	return refuse(status, "%s", http.StatusText(status))
}

// FailRequests asks decide how each request should fail, until stop is called.
// It is asked after the Before hooks, and may block or act as they do.
func (s *Sim) FailRequests(decide func(Request) Fault) (stop func()) {
	return s.traffic.faults.add(s, decide)
}

// Chaos describes a bad network. Its shares run from 0 to 1.
type Chaos struct {
	Seed   uint64
	Drop   float64       // The share of deliveries that are lost.
	Double float64       // The share of the others that are sent twice.
	Delay  time.Duration // Each is late by a random time up to this, which reorders them.

	FailBefore float64 // The share of the App's requests, git's too, that fail with no effect.
	FailAfter  float64 // The share that take effect and then fail.
}

// Deliveries and requests have separate dice, so that the number of reads does
// not change which deliveries a seed loses.
type dice struct {
	Chaos
	*rand.Rand
}

// SetChaos replaces the network's weather. The zero value is calm.
func (s *Sim) SetChaos(c Chaos) {
	s.update(func() {
		s.outbox.chaos = dice{c, rand.New(rand.NewPCG(c.Seed, 1))}
		s.traffic.chaos = dice{c, rand.New(rand.NewPCG(c.Seed, 2))}
	})
}

func (d dice) roll(share float64) bool { return share > 0 && d.Float64() < share }

func (d dice) delay() time.Duration {
	if d.Delay <= 0 {
		return 0
	}
	return time.Duration(d.Int64N(int64(d.Delay)))
}

// mishandle queues a new delivery as many times, and as late, as the dice say.
func (s *Sim) mishandle(d Delivery) {
	chaos := s.outbox.chaos
	if chaos.roll(chaos.Drop) {
		return
	}
	s.enqueue(d, chaos.delay())
	if chaos.roll(chaos.Double) {
		s.enqueue(d, chaos.delay())
	}
}

func (s *Sim) faultFor(r Request) Fault {
	for _, decide := range view(s, s.traffic.faults.list) {
		if fault := decide(r); fault != (Fault{}) {
			return fault
		}
	}
	return view(s, func() Fault {
		chaos := s.traffic.chaos
		failing := chaos.FailBefore + chaos.FailAfter
		if s.app == nil || r.Who != Login(s.app.bot.login) || !chaos.roll(failing) {
			return Fault{}
		}
		faults := []Fault{{Status: 500}, {Status: 502}, {Status: 503}, {HangUp: true}}
		fault := faults[chaos.IntN(len(faults))]
		fault.After = chaos.roll(chaos.FailAfter / failing)
		return fault
	})
}
