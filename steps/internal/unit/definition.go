package unit

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
	"github.com/hpt-agent/hpt-agent/steps/internal/service"
)

// Folder is where units are written.
const Folder = "/etc/systemd/system/"

// A Definition is the files of one unit, and the state that it is to be in. It is the
// whole of a step whose kind uses Prune and Rollback.
type Definition struct {
	// State has the unit's full name.
	State *service.Service
	// Files begins with the unit's own, or its drop-in.
	Files  []File
	Absent bool
	// NoRestart says that it is enough for systemd to reread changed files.
	NoRestart bool
	// IsOn, if set, is a cheap test that the unit is in its state.
	IsOn func(ctx context.Context, host *step.Host, name string) (bool, error)

	// pruned says that a file which holds someone else's content is to stay.
	pruned bool
}

// A File is to be absent if it has no text.
type File struct {
	Path, Text string
	Private    bool
}

// Step returns the one that keeps the file, for root.
func (f File) Step(sensitive bool) *file.File {
	perms := step.Perms(0o644)
	if f.Private || sensitive {
		perms = 0o600
	}
	return &file.File{Dest: f.Path, Content: &step.Text{Value: f.Text}, Perms: &perms, User: "0", Absent: f.Text == ""}
}

func (d Definition) unit() step.Thing { return step.Thing{Type: step.UnitThing, Name: d.State.Name} }

func (d Definition) hasState() bool { return d.State.Enabled != nil || d.State.Running != nil }

func (d Definition) isDropIn() bool { return d.Files[0].Path != Folder+d.State.Name }

// Footprint claims the files and, if the definition says its state, the unit. So a service
// step may keep the state instead, but not as well.
func (d Definition) Footprint() step.Footprint {
	var files []step.Thing
	for _, f := range d.Files {
		files = append(files, step.Paths(f.Path)...)
	}
	footprint := step.Footprint{Claims: files, Fills: files}
	if d.hasState() {
		footprint.Claims = append(slices.Clip(files), d.unit())
	}
	if defines := d.State.Footprint().Watches; !d.Absent && !d.NoRestart && !isTemplate(d.State.Name) && (d.hasState() || !d.isDropIn()) {
		footprint.Watches = func(thing step.Thing) bool { return defines(thing) && !slices.Contains(files, thing) }
	}
	return footprint
}

// Check compares the files, and then the unit as it will be with them.
func (d Definition) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	writes, redefines, err := d.checkFiles(ctx, host, turn)
	if err != nil {
		return step.Change{}, err
	}
	removes := d.Absent && !d.isDropIn() && Provider(host, d.State.Name) == ""
	owed := turn.Memo.Get(d.owedKey()) != ""
	restarts := !removes && (redefines || owed) && !d.NoRestart && !d.isRestartedByAnother(host)
	live, err := d.checkState(ctx, host, turn, removes, redefines || owed, restarts)
	if err != nil || writes == nil && !owed && live.Action == "" {
		return live, err
	}
	relink, err := d.checkLinks(ctx, host, turn, redefines)
	if err != nil {
		return step.Change{}, err
	}

	change := live
	change.Undo = undoRecord{State: live.Undo, Restarted: restarts && live.Action != "", Relinked: relink.Action != ""}.String()
	change.Diffs = nil
	for _, write := range writes {
		change.Diffs = append(change.Diffs, write.Diffs...)
	}
	change.Diffs = append(change.Diffs, live.Diffs...)
	switch {
	case d.Absent:
		change.Action = step.Remove
	case writes != nil:
		change.Action = writes[0].Action
	case live.Action == "":
		return step.Change{Record: func() error { return turn.Memo.Set(d.owedKey(), "") }}, nil
	}

	// systemd needs the old files to stop a unit and to find its links, and the new ones to start it.
	first, last := relink, live
	if removes {
		first, last = live, step.Change{}
	}
	if last.Apply == nil {
		last.Apply = func(ctx context.Context) error { return service.Kind().Trigger.Do(ctx, host) }
	}
	owes := restarts && live.Action != ""
	change.Apply = func(ctx context.Context) error {
		if owes { // stored first, so that neither a kill nor a failure loses the restart
			if err := turn.Memo.Set(d.owedKey(), "restart"); err != nil {
				return err
			}
		}
		if err := applyAll(ctx, host, slices.Concat([]step.Change{first}, writes, []step.Change{last})); err != nil || !owes && !owed {
			return err
		}
		return turn.Memo.Set(d.owedKey(), "")
	}
	return change, nil
}

func (d Definition) owedKey() string { return "owed " + d.Files[0].Path }

func applyAll(ctx context.Context, host *step.Host, changes []step.Change) error {
	for i, change := range slices.DeleteFunc(changes, func(c step.Change) bool { return c.Apply == nil }) {
		err := change.Apply(ctx)
		host.InvalidateCache()
		if i > 0 {
			err = step.Touched(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFiles also reports whether a content changes, and not only a mode.
func (d Definition) checkFiles(ctx context.Context, host *step.Host, turn step.Turn) (writes []step.Change, redefines bool, err error) {
	for i, f := range d.Files {
		var keeper step.Step = f.Step(turn.Sensitive)
		if d.pruned {
			keeper = pruneFile(f.Path)
		} else if d.Absent && isLink(host, f.Path) {
			continue // a mask or an alias is not the step's
		}
		write, err := keeper.Check(ctx, host, turn)
		if err != nil {
			return nil, false, err
		}
		if write.Action == "" {
			continue
		}
		redefines = redefines || write.Action != step.Update || write.Diffs[0].Field == "content"
		if i > 0 {
			write.Action = step.Update
			for j, diff := range write.Diffs {
				write.Diffs[j].Field = diff.Field + " of " + path.Base(f.Path)
			}
		}
		writes = append(writes, write)
	}
	return writes, redefines, nil
}

func (d Definition) checkState(ctx context.Context, host *step.Host, turn step.Turn, removes, redefined, restarts bool) (step.Change, error) {
	if turn.Notified && !slices.ContainsFunc(turn.Causes, d.isOtherCause) && len(turn.Causes) > 0 && d.isRestartedByAnother(host) {
		turn.Notified = false
	}
	switch {
	case isTemplate(d.State.Name), !d.hasState() && !proc.SystemdRuns():
		return step.Change{}, nil
	case removes:
		return (&service.Service{Name: d.State.Name, Absent: true}).Check(ctx, host, step.Turn{Applied: turn.Applied, Memo: turn.Memo})
	case redefined:
		turn.Notified = turn.Notified || restarts
		return d.State.CheckRedefined(ctx, host, turn)
	case turn.Notified:
	case !d.hasState():
		return step.Change{}, nil
	case d.IsOn != nil:
		if on, err := d.IsOn(ctx, host, d.State.Name); on || err != nil {
			return step.Change{}, err
		}
	}
	return d.State.Check(ctx, host, turn)
}

func (d Definition) isOtherCause(cause step.Thing) bool {
	return cause != d.unit() && !d.State.Footprint().Watches(cause)
}

// isRestartedByAnother reports whether another step watches the unit's files, so that
// several changes make one restart.
func (d Definition) isRestartedByAnother(host *step.Host) bool {
	if d.hasState() {
		return false
	}
	for _, thing := range append(step.Paths(Folder+d.State.Name), d.unit()) {
		if other := host.ClaimedBy(thing); other != nil && thing.Name != d.Files[0].Path && step.FootprintOf(other).Watches != nil {
			return true
		}
	}
	return false
}

// checkLinks returns the change that disables an enabled unit whose [Install] section
// is to change. Enabling it again then makes the new links in the place of the old.
func (d Definition) checkLinks(ctx context.Context, host *step.Host, turn step.Turn, redefines bool) (step.Change, error) {
	if !redefines || d.State.Enabled == nil || !*d.State.Enabled {
		return step.Change{}, nil
	}
	old, err := host.ReadTextFile(d.Files[0].Path)
	if was := installSection(string(old.Data)); err != nil || was == "" || was == installSection(d.Files[0].Text) {
		return step.Change{}, nil // a damaged file is replaced all the same
	}
	return (&service.Service{Name: d.State.Name, Enabled: new(false)}).Check(ctx, host, step.Turn{Applied: true, Memo: turn.Memo})
}

func isLink(host *step.Host, name string) bool {
	_, err := host.FS.Readlink(name)
	return err == nil
}

// Provider returns the file that would define a unit without the one in Folder, or "".
func Provider(host *step.Host, name string) string {
	names := []string{name}
	if prefix, _, isInstance := strings.Cut(name, "@"); isInstance && !isTemplate(name) {
		names = append(names, prefix+"@"+path.Ext(name))
	}
	for _, folder := range []string{
		Folder, "/run/systemd/system/", "/run/systemd/generator/", "/run/systemd/generator.late/",
		"/usr/local/lib/systemd/system/", "/usr/lib/systemd/system/", "/lib/systemd/system/",
	} {
		for _, other := range names {
			if folder == Folder && other == name {
				continue
			}
			if _, err := host.FS.Lstat(folder + other); err == nil {
				return folder + other
			}
		}
	}
	return ""
}
