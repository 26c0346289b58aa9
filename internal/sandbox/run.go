package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// Run runs a command to its end. When it returns, no process that the command
// started is alive. A failure, a passed cap and a cancelled context are all an
// [Exit]; an error means that the sandbox itself, or a writer, failed.
func (s *Sandbox) Run(ctx context.Context, c Command) (Exit, error) {
	if err := c.validate(); err != nil {
		return Exit{}, fmt.Errorf("starting the sandbox: %w", err)
	}
	exit, err := s.run(ctx, c)
	if err != nil {
		return Exit{}, fmt.Errorf("running %s in the %s sandbox: %w", c.Args[0], s.kind, err)
	}
	return exit, nil
}

// run readies the command's folders, and puts them back afterwards.
func (s *Sandbox) run(ctx context.Context, c Command) (exit Exit, err error) {
	if ctx.Err() != nil {
		return s.killedFor(Cancelled, &c), nil
	}
	if c.Home == "" {
		if c.Home, err = os.MkdirTemp("", "ralph-home-"); err != nil {
			return Exit{}, err
		}
		defer discard(c.Home)
	}
	if c.Cache != "" {
		release, err := s.useCache(&c)
		if err != nil {
			return Exit{}, err
		}
		defer release()
	}
	if err := s.handOver(&c); err != nil {
		return Exit{}, err
	}
	unmask, err := s.mask(c.Dir, c.Masks)
	if err != nil {
		return Exit{}, err
	}
	defer func() { err = errors.Join(err, unmask()) }()
	return s.supervise(ctx, &c)
}

// supervise starts a supervisor for the command and sees it to its end.
func (s *Sandbox) supervise(ctx context.Context, c *Command) (Exit, error) {
	out, err := openOutput(c, int64(s.caps.Log), s.user)
	if err != nil {
		return Exit{}, err
	}
	p, err := s.launcher.launch(ctx, c, out.inner)
	if err != nil {
		out.finish()
		if ctx.Err() != nil {
			return s.killedFor(Cancelled, c), nil
		}
		return Exit{}, err
	}

	var (
		v       verdict
		talkErr error
		talked  = make(chan struct{})
	)
	go func() {
		defer close(talked)
		v, talkErr = s.talk(p, c)
	}()
	reason := await(ctx, c, out, talked)
	p.end()
	<-talked
	out.finish()

	if reason == Exited {
		reason = cmp.Or(p.passedCap(), v.Reason, out.passedCap())
	}
	p.release()
	switch {
	case out.err != nil:
		return Exit{}, fmt.Errorf("writing its output: %w", out.err)
	case reason != Exited:
		return s.killedFor(reason, c), nil
	case errors.Is(talkErr, errNoVerdict):
		return Exit{Code: killed}, nil
	case talkErr != nil:
		return Exit{}, fmt.Errorf("%w: %s", talkErr, cmp.Or(p.lastWords(), out.firstWords()))
	}
	return Exit{Code: v.Code}, nil
}

// talk gives the supervisor its plan and serves the forwards until the verdict.
func (s *Sandbox) talk(p *process, c *Command) (verdict, error) {
	plan := plan{Args: c.Args, Dir: s.Inside(*c, c.Dir), Env: append(p.env, s.environment(c)...), Limits: p.limits}
	if s.Isolated() {
		for _, f := range c.Forwards {
			plan.Ports = append(plan.Ports, f.Port)
		}
	} else {
		release, err := s.services.open(c.Forwards)
		if err != nil {
			return verdict{}, err
		}
		defer release()
	}
	listeners, err := p.link.begin(plan)
	if err != nil {
		return verdict{}, err
	}
	for i, l := range listeners {
		defer relay(l, c.Forwards[i])()
	}
	return p.link.verdict()
}

// await returns Exited once ended is closed, or the reason to end it sooner.
func await(ctx context.Context, c *Command, out *output, ended <-chan struct{}) Reason {
	var timeout, silence <-chan time.Time
	if c.Timeout > 0 {
		timeout = time.After(c.Timeout)
	}
	if c.Silence > 0 {
		silence = time.After(c.Silence)
	}
	for {
		select {
		case <-ended:
			return Exited
		case <-ctx.Done():
			return Cancelled
		case <-timeout:
			return Time
		case <-out.refused:
			return LogSize
		case <-silence:
			quiet := out.quiet()
			if c.LastSign != nil {
				quiet = min(quiet, time.Since(c.LastSign()))
			}
			if quiet >= c.Silence {
				return Silence
			}
			silence = time.After(c.Silence - quiet)
		}
	}
}
