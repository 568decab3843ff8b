package service

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// recoveryTime is how long a service must stay up for its next crash to count as a first one.
const recoveryTime = 10 * time.Minute

// A sighting is a service as the agent last saw it run. Only one that it has seen in
// this boot can crash: how any other came to be down is not known.
type sighting struct {
	Boot       string `json:"boot,omitempty"`
	Invocation []byte `json:"invocation,omitempty"`
	Restarts   uint32 `json:"restarts,omitempty"`
	// Crashed says that it has not recovered from its last crash yet.
	Crashed bool `json:"crashed,omitempty"`
}

func sightingKey(u *unit) string { return "seen " + u.name }

func lastSighting(memo step.Memo, u *unit) (seen sighting) {
	_ = json.Unmarshal([]byte(memo.Get(sightingKey(u))), &seen) // none is the zero value
	return seen
}

func (seen sighting) store(memo step.Memo, u *unit) error {
	data, _ := json.Marshal(seen) // it holds only text, numbers and booleans
	return memo.Set(sightingKey(u), string(data))
}

// withCrash adds to a change whether the service has crashed, and what the next run
// needs in order to tell. One that is still the same process costs no further call.
func (s *Service) withCrash(ctx context.Context, host *step.Host, turn step.Turn, u *unit, change step.Change) (step.Change, error) {
	if !is(s.running(), true) || !u.isService() || u.oneshot || isOwn(u) {
		return change, nil
	}
	seen := lastSighting(turn.Memo, u)
	crashed := seen.Crashed && !turn.Notified
	if u.up() && u.invocation == string(seen.Invocation) {
		crashed = crashed && time.Since(u.upSince).Abs() < recoveryTime
		if change.Action == "" && crashed == seen.Crashed {
			return change, nil
		}
	} else if boot, err := bootID(); err == nil && boot == seen.Boot {
		if change.Crash, err = findCrash(ctx, host, u, seen); err != nil {
			return step.Change{}, err
		}
	}
	if change.Crash != nil {
		// A refresh brings a new config, which may be the fix.
		change.Crash.Repeated = !turn.Notified && (change.Crash.Repeated || crashed)
		crashed = !turn.Notified
	}
	record := func(ctx context.Context) error { return recordSighting(ctx, host, turn.Memo, u, crashed) }
	apply := change.Apply
	if apply == nil {
		change.Record = func() error { return record(ctx) }
		return change, nil
	}
	change.Apply = func(ctx context.Context) error {
		// A start that fails is a failure of its own, and no crash for a later run to find.
		if err := (sighting{Crashed: crashed}).store(turn.Memo, u); err != nil {
			return err
		}
		if err := apply(ctx); err != nil {
			return err
		}
		return record(ctx)
	}
	return change, nil
}

func recordSighting(ctx context.Context, host *step.Host, memo step.Memo, u *unit, crashed bool) error {
	now, err := readUncached(ctx, host, u.name)
	if err != nil || !now.up() {
		return err
	}
	life, err := readLife(ctx, host, u)
	if err != nil {
		return err
	}
	boot, err := bootID()
	if err != nil {
		return err
	}
	return sighting{Boot: boot, Invocation: []byte(now.invocation), Restarts: life.restarts, Crashed: crashed}.store(memo, u)
}

// findCrash tells a service that died from one that was stopped or restarted.
func findCrash(ctx context.Context, host *step.Host, u *unit, seen sighting) (*step.Crash, error) {
	life, err := readLife(ctx, host, u)
	if err != nil {
		return nil, err
	}
	// A start on request sets the count back to 0.
	restarts := life.restarts
	if restarts >= seen.Restarts {
		restarts -= seen.Restarts
	}
	var how string
	switch {
	case restarts > 0 || u.crashed():
		if last, known := lastEnding(ctx, host, u.name); known && last.wasRoutine() {
			return nil, nil //nolint:nilnil // no crash
		}
		how = "died, and systemd restarts it"
	case u.activeState == "failed" && life.failedUnasked(u):
		how = "died, with the result " + u.result
	case u.activeState == "inactive" && !life.signalled && !life.onDemand && len(u.triggeredBy) == 0:
		// systemd forgets an idle unit that no other refers to, so only the journal knows.
		if last, known := lastEnding(ctx, host, u.name); known && last.isLatest && !last.asked && !last.wasRoutine() {
			how = fmt.Sprintf("ended by itself after %s", last.lasted.Round(time.Second))
		}
	}
	if how == "" {
		return nil, nil //nolint:nilnil // no crash
	}
	crash := withJournal(ctx, host, u.name, time.Unix(0, 0), fmt.Errorf("%s did not stay up: it %s", u.name, how))
	return &step.Crash{Err: crash, Repeated: restarts > 1}, nil
}

// A life is what systemd knows of how a service has run.
type life struct {
	// restarts counts those that Restart= has made.
	restarts uint32
	// exited is when the main process did, in microseconds since boot, and signalled
	// says that a signal ended it.
	exited    uint64
	signalled bool
	// onDemand says that the bus starts the service when it is needed.
	onDemand bool
}

func readLife(ctx context.Context, host *step.Host, u *unit) (life, error) {
	const killed = 2 // CLD_KILLED
	m, err := connect(ctx, host)
	if err != nil {
		return life{}, err
	}
	service, err := m.GetUnitTypePropertiesContext(ctx, u.name, "Service")
	if err != nil {
		return life{}, fmt.Errorf("cannot ask systemd about %s: %w", u.name, err)
	}
	return life{
		restarts:  as[uint32](service["NRestarts"]),
		exited:    as[uint64](service["ExecMainExitTimestampMonotonic"]),
		signalled: as[int32](service["ExecMainCode"]) == killed,
		onDemand:  as[string](service["Type"]) == "dbus",
	}, nil
}

// failedUnasked leaves out a program that answers a request to stop with an error, as
// Java does: its unit stops being active before it exits.
func (l life) failedUnasked(u *unit) bool {
	return u.result == "watchdog" || u.result == "oom-kill" || u.result == "core-dump" || l.exited != 0 && l.exited <= u.upUntil
}
