package service

import (
	"context"
	"fmt"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A unit is what systemd said of one. The states are those of systemctl(1).
type unit struct {
	name                             string // the real one, never an alias
	loadState, activeState, subState string
	loadError                        string
	// fileState is read from the disk, and is "" if there is no file.
	fileState string
	file      string
	dropIns   []string
	// outdated says that the files changed after systemd read them.
	outdated  bool
	canReload bool
	// pulledIn says that some other unit starts this one.
	pulledIn bool
	triggers []string
	// invocation differs for every start.
	invocation     string
	jobID          uint32
	conditionUnmet bool

	// The rest is known only for a service that is not up.

	// oneOff says that the service does its work and ends, so it is never up.
	oneOff    bool
	succeeded bool
	result    string
}

func (u *unit) up() bool {
	return u.activeState == "active" || u.activeState == "reloading" || u.activeState == "refreshing"
}

func (u *unit) down() bool { return u.activeState == "inactive" || u.activeState == "failed" }

// crashed says that the unit died, and systemd is waiting to start it again.
func (u *unit) crashed() bool {
	return u.subState == "auto-restart" || u.subState == "auto-restart-queued"
}

func (u *unit) starting() bool { return u.activeState == "activating" && !u.crashed() }

// startingUnder says that j would only wait for a start that began earlier.
func (u *unit) startingUnder(j job) bool { return j == start && u.starting() }

func (u *unit) masked() bool { return u.fileState == "masked" || u.fileState == "masked-runtime" }

func (u *unit) isService() bool { return path.Ext(u.name) == ".service" }

// state is a word for people.
func (u *unit) state() string {
	switch {
	case u.up():
		return "running"
	case u.crashed():
		return "crashed"
	case u.activeState == "inactive":
		return "stopped"
	}
	return u.activeState
}

// lookUp returns all that is known of a unit, asking systemd only once until
// something changes.
func lookUp(ctx context.Context, host *step.Host, name string) (*unit, error) {
	m, err := connect(ctx, host)
	if err != nil {
		return nil, err
	}
	if cached := m.units[name]; cached != nil {
		return cached, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	u, err := m.read(ctx, name)
	if err != nil {
		return nil, err
	}
	// The unit's own UnitFileState is a cache, which misses a link that was
	// removed by hand.
	err = m.call(ctx, "GetUnitFileState", u.name).Store(&u.fileState)
	if err != nil && errorName(err) != "org.freedesktop.DBus.Error.FileNotFound" {
		return nil, fmt.Errorf("cannot read the unit file of %s: %w", u.name, err)
	}
	switch {
	case u.masked() || u.loadState == "masked":
		// Of a masked unit with drop-ins, systemd claims for ever that it is outdated.
		u.outdated = u.masked() != (u.loadState == "masked")
	case u.loadState == "not-found" && u.fileState != "":
		u.outdated = true
	}
	m.units[name] = u
	return u, nil
}

// read returns a unit as it is now, without its fileState.
func (m *manager) read(ctx context.Context, name string) (*unit, error) {
	all, err := m.GetUnitPropertiesContext(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("cannot ask systemd about %s: %w", name, err)
	}
	u := &unit{
		name:           as[string](all["Id"]),
		loadState:      as[string](all["LoadState"]),
		activeState:    as[string](all["ActiveState"]),
		subState:       as[string](all["SubState"]),
		loadError:      member[string](all["LoadError"], 1),
		file:           as[string](all["FragmentPath"]),
		dropIns:        as[[]string](all["DropInPaths"]),
		outdated:       as[bool](all["NeedDaemonReload"]),
		canReload:      as[bool](all["CanReload"]),
		pulledIn:       len(as[[]string](all["WantedBy"]))+len(as[[]string](all["RequiredBy"])) > 0,
		triggers:       as[[]string](all["Triggers"]),
		invocation:     string(as[[]byte](all["InvocationID"])),
		jobID:          member[uint32](all["Job"], 0),
		conditionUnmet: as[uint64](all["ConditionTimestamp"]) != 0 && !as[bool](all["ConditionResult"]),
	}
	if u.up() || !u.isService() || u.loadState != "loaded" {
		return u, nil
	}
	service, err := m.GetUnitTypePropertiesContext(ctx, u.name, "Service")
	if err != nil {
		return nil, fmt.Errorf("cannot ask systemd about %s: %w", name, err)
	}
	u.oneOff = as[string](service["Type"]) == "oneshot" && !as[bool](service["RemainAfterExit"])
	u.succeeded = as[uint64](service["ExecMainExitTimestamp"]) != 0 && as[int32](service["ExecMainStatus"]) == 0
	u.result = as[string](service["Result"])
	return u, nil
}

// as returns a property, or the zero value if this systemd lacks it.
func as[T any](property any) T {
	value, _ := property.(T)
	return value
}

// member returns one member of a property that is a structure.
func member[T any](property any, index int) (value T) {
	if members := as[[]any](property); index < len(members) {
		return as[T](members[index])
	}
	return value
}
