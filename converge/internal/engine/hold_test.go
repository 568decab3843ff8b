package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

func holding(address desired.Address, hold Hold) func(*desired.Step, []step.Thing) Hold {
	return func(s *desired.Step, _ []step.Thing) Hold {
		if s.Address == address {
			return hold
		}
		return Hold{}
	}
}

// command hides what a thing claims.
func command(s *desired.Step) *desired.Step {
	s.Impl = struct{ step.Step }{s.Impl}
	return s
}

func TestAHeldStepBlocksNothingAndKeepsItsRefresh(t *testing.T) {
	w := newWorld(t)
	service, after := w.step(0, thing{name: "service", right: true}), w.step(0, thing{name: "after"})
	after.DependsOn = []*desired.Step{service}
	w.options.Hold = holding("service", Hold{Reason: "paused"})
	wantResults(t, w.run(w.step(0, thing{name: "conf"}, service), service, after), "changed held changed")
	w.options.Hold = nil
	w.run(service)
	w.wantLog("update conf", "update after", "refresh service")
}

func TestOnlyDriftIsRepairedBehindAFailingStep(t *testing.T) {
	for _, hold := range []Hold{{Failing: true, Reason: "backing off"}, {Failing: true}} {
		w := newWorld(t)
		broken, dependent := w.step(0, thing{name: "broken", fails: true}), w.step(0, thing{name: "dependent"})
		dependent.DependsOn = []*desired.Step{broken}
		reload := command(w.step(0, thing{name: "reload", right: true}))
		steps := []*desired.Step{broken, dependent, command(w.step(0, thing{name: "due"})), w.step(0, thing{name: "conf"}, reload), reload}
		w.options.Hold = holding("broken", hold)
		wantResults(t, w.run(steps...), "failed skipped skipped skipped skipped")
		w.options.Proven = true
		wantResults(t, w.run(steps...), "failed skipped skipped changed ok")
		w.wantLog("update conf")
		w.run(reload)
		w.wantLog("update conf", "refresh reload")
	}
}

func TestAStepIsEnforcedBehindAFailureOnlyAsItHasConverged(t *testing.T) {
	w := newWorld(t)
	edited := ""
	w.options.Definition = func(s *desired.Step) string {
		return map[bool]string{true: "new", false: "old"}[string(s.Address) == edited]
	}
	steps := func(broken bool) []*desired.Step {
		return []*desired.Step{
			w.step(0, thing{name: "/srv", fails: broken}), w.step(0, thing{name: "/srv/below"}), w.step(0, thing{name: "/srv2"}),
			w.step(0, thing{name: "/edited"}), w.step(0, thing{name: "stopped", fresh: true}),
		}
	}
	wantResults(t, w.run(steps(true)...), "failed skipped skipped skipped skipped")
	w.run(steps(false)...)
	w.log, edited = nil, "/edited"
	wantResults(t, w.run(append(steps(true), w.step(0, thing{name: "/added"}))...), "failed skipped changed skipped skipped skipped")
	w.wantLog("update /srv2")
}

func TestNoFailureKeepsARollbackFromItsRefreshes(t *testing.T) {
	w := newWorld(t)
	firewall, broken := w.step(0, thing{name: "firewall", right: true}), w.step(0, thing{name: "download", fails: true})
	w.run(w.step(0, thing{name: "rules"}, firewall), broken, firewall)
	w.options.Restoring = true
	wantResults(t, w.run(broken, firewall), "failed changed")
}

func TestStopLetsTheCurrentStepFinish(t *testing.T) {
	w, stop := newWorld(t), errors.New("stop")
	w.options.Stop = func() error {
		if len(w.log) > 0 {
			return stop
		}
		return nil
	}
	got := w.run(w.step(0, thing{name: "a"}), w.step(0, thing{name: "b"}))
	if wantResults(t, got, "changed skipped"); !errors.Is(got.Interruption, stop) || got.Error != "" {
		t.Errorf("got %+v", got)
	}
}

// A slowStarter is healthy from some time on.
type slowStarter time.Time

func (slowStarter) Patience() time.Duration { return 30 * time.Second }

func (s slowStarter) Check(context.Context, *step.Host, step.Turn) (step.Change, error) {
	if time.Now().Before(time.Time(s)) {
		return step.Change{}, errors.New("not yet")
	}
	return step.Change{}, nil
}

func TestACheckIsTriedForAsLongAsItMay(t *testing.T) {
	for _, c := range []struct {
		healthyAfter, stopAfter, takes time.Duration
		want                           Result
	}{
		{0, time.Hour, 0, OK},
		{30 * time.Second, time.Hour, 30 * time.Second, OK},
		{31 * time.Second, time.Hour, 30 * time.Second, Failed},
		{time.Hour, 100 * time.Millisecond, 100 * time.Millisecond, Skipped},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, start := newWorld(t), time.Now()
			w.options.Hold = holding("check", Hold{Failing: true, Reason: "backing off"})
			w.options.Stop = func() error {
				if time.Since(start) >= c.stopAfter {
					return errors.New("stop")
				}
				return nil
			}
			got := w.run(&desired.Step{Address: "check", Kind: &step.Kind{HealthCheck: true}, Impl: slowStarter(start.Add(c.healthyAfter)), Timeout: time.Hour})
			if wantResults(t, got, string(c.want)); time.Since(start) != c.takes {
				t.Errorf("took %s, want %s: %+v", time.Since(start), c.takes, got)
			}
		})
	}
}
