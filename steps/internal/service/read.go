package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// lookUp returns all that is known of a unit, asking systemd only once until
// something changes. It asks unit by unit: none of systemd's lists says whether a
// unit's files are outdated, and its list of files has no instances.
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

// readFileState does not go by the unit's own UnitFileState, which is a cache
// and misses a link that was removed by hand. systemd answers with the errno
// that its look at the file gave.
func (m *manager) readFileState(ctx context.Context, u *unit) error {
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
