package main

import (
	"context"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"ralph/internal/apptest"
)

func TestOnlyALaterSignalEndsTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signals, stopped := make(chan os.Signal, 1), make(chan time.Time)
		ctx := untilFirst(signals, func() { stopped <- time.Now() })
		first := time.Now()
		signals <- syscall.SIGTERM
		signals <- syscall.SIGHUP
		<-ctx.Done()
		apptest.Equal(t, "the cause", context.Cause(ctx).Error(), "ended by SIGTERM")
		apptest.Equal(t, "the wait for it", time.Since(first), 0)
		apptest.Equal(t, "how long signals are still caught", (<-stopped).Sub(first), time.Second)
	})
}
