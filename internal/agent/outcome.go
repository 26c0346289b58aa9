package agent

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"ralph/internal/iteration"
	"ralph/internal/proxy"
	"ralph/internal/sandbox"
)

// Outcome is how a turn ended.
type Outcome struct {
	Kind OutcomeKind
	// Reason explains any kind but [Succeeded] to a person.
	Reason string
	// Reset is when a limit ends, if the provider said.
	Reset time.Time
	// Spend is the whole turn's. Of it, the proxy's budget has been told all but
	// ClaimedUSD and what is Unmetered.
	Spend iteration.Spend
}

// OutcomeKind says what can be done after a turn.
type OutcomeKind string

// The kinds of outcome.
const (
	Succeeded OutcomeKind = "succeeded"
	// Failed may go better another time: an error, a cap, a cut stream.
	Failed OutcomeKind = "failed"
	// Limited is a provider's limit, which will pass.
	Limited OutcomeKind = "limited"
	// Unusable needs a person: a bad or missing key, no credit, no such program,
	// a sandbox that would not start.
	Unusable   OutcomeKind = "unusable"
	OverBudget OutcomeKind = "over budget"
	Cancelled  OutcomeKind = "cancelled"
)

// notFound is the exit code for a program that does not exist.
const notFound = 127

// ending is everything that is known once a CLI is dead.
type ending struct {
	cancelled bool
	exit      sandbox.Exit
	lingered  bool
	err       error
	account   account
	// spend and fault are the proxy's.
	spend iteration.Spend
	fault *proxy.Fault
}

func (e ending) outcome(turn Turn) Outcome {
	o := Outcome{Spend: e.spend}
	switch {
	case !metered(turn.Agent):
		o.Spend = e.account.spend
		o.Spend.Unmetered = true
		e.fault = e.account.claimedFault()
	case e.spend.Unpriced > 0 && e.spend.USD == 0:
		o.Spend.ClaimedUSD = e.account.spend.ClaimedUSD
	}

	said, plain := e.account, adapters[turn.Agent.Kind].traits().plain
	finished := (e.exit.OK() || e.lingered) && said.failure == "" && (plain || !said.ended.IsZero())
	switch {
	case e.err != nil:
		o.Kind, o.Reason = Unusable, e.err.Error()
	case finished && (e.fault == nil || e.fault.Passing && e.fault.Kind == proxy.Broken):
		o.Kind = Succeeded
	case e.cancelled:
		o.Kind, o.Reason = Cancelled, "the agent was stopped"
	case e.exit.Reason != sandbox.Exited && e.exit.Reason != sandbox.Cancelled:
		o.Kind, o.Reason = Failed, "the agent "+e.exit.String()
	case e.fault != nil:
		o.Kind, o.Reason = judgeFault(e.fault, turn)
		o.Reset = e.fault.Reset
	case said.failure != "":
		o.Kind, o.Reason = Failed, "the agent reported an error: "+shorten(said.failure, 500)
	case e.exit.OK():
		o.Kind, o.Reason = Failed, "the agent exited without finishing its turn"
	case e.exit.Code == notFound && !said.spoke && (!plain || strings.HasPrefix(said.notice, sandbox.CannotRun)):
		o.Kind, o.Reason = Unusable, fmt.Sprintf("agent %s: the sandbox cannot run %s (%s): install it, or add its folder to mounts",
			turn.Agent.Name, Program(turn.Agent), shorten(said.notice, 200))
	case said.notice != "":
		o.Kind, o.Reason = Failed, fmt.Sprintf("the agent %s: %s", e.exit, shorten(said.notice, 500))
	default:
		o.Kind, o.Reason = Failed, "the agent "+e.exit.String()
	}
	o.Reason = turn.Mask(o.Reason)
	return o
}

func judgeFault(fault *proxy.Fault, turn Turn) (OutcomeKind, string) {
	a := turn.Agent
	switch fault.Kind {
	case proxy.Limited:
		return Limited, fault.Reason
	case proxy.OverBudget:
		return OverBudget, fault.Reason
	case proxy.NoCredit:
		return Unusable, fmt.Sprintf("agent %s: %s: add credit or raise the quota", a.Name, fault.Reason)
	case proxy.BadKey:
		remedy := "put a valid key in " + KeyEnv(a, turn.Getenv)
		if a.Login {
			remedy = adapters[a.Kind].traits().login.how
		}
		return Unusable, fmt.Sprintf("agent %s: %s: %s", a.Name, fault.Reason, remedy)
	case proxy.Broken:
	}
	return Failed, fault.Reason
}

// claimedFault stands in for the proxy's when an agent bypasses it. It goes by
// the CLI's final error alone, never by what a model or a tool said.
func (a account) claimedFault() *proxy.Fault {
	reason := "the CLI reported: " + shorten(a.failure, 300)
	switch a.status {
	case http.StatusTooManyRequests:
		return &proxy.Fault{Kind: proxy.Limited, Reason: reason, Reset: a.reset}
	case http.StatusUnauthorized:
		return &proxy.Fault{Kind: proxy.BadKey, Reason: reason}
	case http.StatusPaymentRequired:
		return &proxy.Fault{Kind: proxy.NoCredit, Reason: reason}
	}
	return nil
}
