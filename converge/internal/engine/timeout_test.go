package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStepTimesOutWhetherItWaitsOrOnlyLooks(t *testing.T) {
	for name, pass := range map[string]func(context.Context){
		"looks": func(context.Context) { time.Sleep(time.Minute) },
		"waits": func(ctx context.Context) {
			inner, cancel := context.WithCancel(ctx)
			defer cancel()
			<-inner.Done()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx := withStepTimeout(t.Context(), time.Minute)
			defer ctx.finish()
			early := ctx.Err()
			if pass(ctx); early != nil || !errors.Is(context.Cause(ctx), timeoutError(time.Minute)) {
				t.Errorf("a step that %s got %v, and then %v", name, early, context.Cause(ctx))
			}
		})
	}
}

func TestAStepsContextEndsWithItsRunAndItsTurn(t *testing.T) {
	stopped := errors.New("stopped")
	run, stop := context.WithCancelCause(t.Context())
	ofRun, ofTurn := withStepTimeout(run, time.Hour), withStepTimeout(t.Context(), time.Hour)
	stop(stopped)
	ofTurn.finish()
	if !errors.Is(context.Cause(ofRun), stopped) || !errors.Is(ofTurn.Err(), context.Canceled) {
		t.Errorf("got %v and %v", context.Cause(ofRun), ofTurn.Err())
	}
}
