package service

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// lookUp returns all that is known of a unit, asking systemd only once until
// something changes. That takes a call for each unit: none of systemd's lists says whether a
// unit's files are outdated, or whether it has died and been started again.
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
	if len(m.units) >= fewUnits && m.fileStates == nil {
		m.listFileStates(ctx, host.Steps())
	}
	if err := m.readFileState(ctx, u); err != nil {
		return nil, fmt.Errorf("cannot read the unit file of %s: %w", u.name, err)
	}
	switch {
	case u.masked() || u.loadState == "masked":
		// Of a masked unit with drop-ins, systemd claims for ever that it is outdated.
		u.outdated = u.masked() != (u.loadState == "masked")
	case u.loadState == "not-found" && u.fileState != "" && u.fileState != "bad":
		u.outdated = true
	}
	m.units[name] = u
	return u, nil
}

// fewUnits are as many as a run reads between two changes, for which listing all would be a waste.
const fewUnits = 2

// listFileStates asks for those of all the config's units in one call. The list has no
// instances, and does not say what is wrong with a bad file. readFileState asks for what it lacks.
func (m *manager) listFileStates(ctx context.Context, steps []step.Step) {
	m.fileStates = map[string]string{}
	var names []string
	for _, each := range steps {
		// IsTimerOn needs no file state.
		if s := keptBy(each); s != nil && m.units[s.unitName()] == nil && path.Ext(s.Name) != ".timer" {
			names = append(names, s.unitName())
		}
	}
	if len(names) <= fewUnits {
		return
	}
	files, _ := m.ListUnitFilesByPatternsContext(ctx, nil, names)
	for _, file := range files {
		if file.Type != "bad" {
			m.fileStates[path.Base(file.Path)] = file.Type
		}
	}
}

// readFileState does not go by the unit's own UnitFileState, which is a cache
// and misses a link that was removed by hand. systemd answers with the errno
// that its look at the file gave.
func (m *manager) readFileState(ctx context.Context, u *unit) error {
	if state, listed := m.fileStates[u.name]; listed {
		u.fileState = state
		return nil
	}
	err := m.call(ctx, "GetUnitFileState", u.name).Store(&u.fileState)
	switch name := errorName(err); {
	case name == "org.freedesktop.DBus.Error.FileNotFound", name == "System.Error.ENOLINK": // no file, or a link to none
	case name == "org.freedesktop.DBus.Error.InconsistentMessage", // EBADMSG
		name == "org.freedesktop.DBus.Error.InvalidArgs", // EINVAL
		strings.HasPrefix(name, "System.Error."):
		u.fileState, u.fileError = "bad", err.Error()
	default:
		return err
	}
	return nil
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
		pulledIn:       anyListed(all, "WantedBy", "RequiredBy", "BoundBy", "UpheldBy"),
		triggers:       as[[]string](all["Triggers"]),
		triggeredBy:    as[[]string](all["TriggeredBy"]),
		invocation:     string(as[[]byte](all["InvocationID"])),
		jobID:          member[uint32](all["Job"], 0),
		upSince:        time.UnixMicro(int64(as[uint64](all["ActiveEnterTimestamp"]))),
		upUntil:        as[uint64](all["ActiveExitTimestampMonotonic"]),
		conditionUnmet: as[uint64](all["ConditionTimestamp"]) != 0 && !as[bool](all["ConditionResult"]),
	}
	if u.isSocket() && u.loadState == "loaded" {
		return u, m.readSocket(ctx, u)
	}
	if u.up() || !u.isService() || u.loadState != "loaded" {
		return u, nil
	}
	service, err := m.GetUnitTypePropertiesContext(ctx, u.name, "Service")
	if err != nil {
		return nil, fmt.Errorf("cannot ask systemd about %s: %w", name, err)
	}
	u.oneshot = as[string](service["Type"]) == "oneshot" && !as[bool](service["RemainAfterExit"])
	u.succeeded = as[uint64](service["ExecMainExitTimestamp"]) != 0 && as[int32](service["ExecMainStatus"]) == 0
	u.result = as[string](service["Result"])
	return u, nil
}

func (m *manager) readSocket(ctx context.Context, u *unit) error {
	socket, err := m.GetUnitTypePropertiesContext(ctx, u.name, "Socket")
	if err != nil {
		return fmt.Errorf("cannot ask systemd about %s: %w", u.name, err)
	}
	u.accepts = as[bool](socket["Accept"])
	for _, line := range as[[][]any](socket["Listen"]) {
		u.listens = append(u.listens, listen{kind: member[string](line, 0), address: member[string](line, 1)})
	}
	return nil
}

func anyListed(properties map[string]any, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(as[[]string](properties[name])) > 0 })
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
