// Package mount is the mount kind: it keeps a file system mounted, or swap in use, now
// and in fstab. It never formats a device, and never unmounts by force.
package mount

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// Kind returns the mount kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:        "mount",
		Doc:         "Keeps a file system mounted or swap in use, now and in fstab.",
		New:         func() step.Declared { return new(Mount) },
		Indivisible: true,
		Trigger:     &step.Trigger{TriggeredBy: func(t step.Thing) bool { return t == step.Paths(fstabPath)[0] }, Do: rereadFstab},
		Prune:       prune,
		Rollback:    step.Rollback{Policy: step.Reverts, Revert: revert},
	}
}

// Mount keeps a file system mounted, or swap in use.
type Mount struct {
	Dest    string   `hpt:"dest,public" alias:"path" doc:"The mount point, which is created; for swap, the file or device, or none."`
	Device  string   `hpt:"device,public" doc:"What is mounted: a path, UUID=, LABEL=, PARTUUID=, PARTLABEL= or a server's share."`
	Type    string   `hpt:"type,public" default:"auto" doc:"Type of the file system, or swap."`
	Options []string `hpt:"options,public" doc:"Mount options, as a list or with commas."`
	Mounted bool     `hpt:"mounted" default:"true" doc:"False keeps the entry, with noauto, and unmounts it."`
	Hide    bool     `hpt:"hide" doc:"Mount over a folder that is not empty."`
	Dump    *int     `hpt:"dump" doc:"The fifth field in fstab; by default what the entry has, or 0."`
	Pass    *int     `hpt:"pass" doc:"The sixth field, which is 2 to check the file system at boot; by default what the entry has, or 0."`
	Absent  bool     `hpt:"absent" doc:"Unmount it and remove its entry; the folder and the data stay."`
}

var (
	_ step.Validator = (*Mount)(nil)
	_ step.Noter     = (*Mount)(nil)
)

// entry returns what the step asks for, with the last two fields of the old entry, if any.
func (m *Mount) entry(old *entry) entry {
	e := entry{Device: m.Device, Dest: path.Clean(m.Dest), Type: m.Type, Dump: "0", Pass: "0"}
	for _, option := range m.Options {
		e.Options = append(e.Options, splitOptions(strings.TrimSpace(option))...)
	}
	switch {
	case e.isSwap() && path.IsAbs(m.Dest):
		e.Device, e.Dest = cmp.Or(m.Device, e.Dest), "none"
	case e.isSwap():
		e.Dest = "none"
	case e.isBind() && e.Type == "auto":
		e.Type = "none"
	case e.Type == "bind" && !e.isBind():
		e.Type, e.Options = "none", append(e.Options, "bind")
	case e.Type == "tmpfs":
		e.Device = cmp.Or(e.Device, "tmpfs")
	}
	if !m.Mounted && !e.has("noauto") {
		e.Options = append(e.Options, "noauto")
	}
	if e.Options == nil {
		e.Options = []string{"defaults"}
	}
	if old != nil {
		e.Dump, e.Pass = old.Dump, old.Pass
	}
	if m.Dump != nil {
		e.Dump = fmt.Sprint(*m.Dump)
	}
	if m.Pass != nil {
		e.Pass = fmt.Sprint(*m.Pass)
	}
	return e
}

// Validate refuses what fstab could not hold, or mount would take for something else.
func (m *Mount) Validate() error {
	var refuse step.Refusals
	e := m.entry(nil)
	hasControl := func(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
	refuse.If(!e.isSwap() && !path.IsAbs(m.Dest), "dest", "it must be an absolute path")
	refuse.If(hasControl(m.Dest), "dest", "it holds a control character, such as a newline")
	refuse.If(e.Dest == "/" && (m.Absent || !m.Mounted), "dest", "the root file system cannot be unmounted")
	refuse.If(e.Device == "" && (!m.Absent || e.isSwap()), "device", "it is not set; say what to mount")
	refuse.If(hasControl(e.Device) || strings.HasPrefix(e.Device, "-"), "device", "it starts with - or holds a control character")
	_, _, isTag := e.tag()
	refuse.If(e.Device != "" && !path.IsAbs(e.Device) && (e.isBind() || e.isSwap() && !isTag), "device", "it must be an absolute path")
	refuse.If(e.Type == "" || e.Type[0] == '-' || strings.Trim(e.Type, "abcdefghijklmnopqrstuvwxyz0123456789._-") != "", "type", "name one type, such as ext4")
	for _, option := range e.Options {
		unquoted := !strings.Contains(option, `"`)
		refuse.If(option == "" || hasControl(option) || strings.Count(option, `"`)%2 != 0 || unquoted && strings.Contains(option, " "),
			"options", fmt.Sprintf("%q is empty, or holds a space, a control character or an open quote", option))
		refuse.If(option == "remount" || option == "move", "options", option+" is an action, and would fail at boot")
	}
	refuse.If(m.Dump != nil && (*m.Dump < 0 || *m.Dump > 9), "dump", "it must be from 0 to 9")
	refuse.If(m.Pass != nil && (*m.Pass < 0 || *m.Pass > 9), "pass", "it must be from 0 to 9")
	return refuse.Err()
}

// Footprint claims the mount and not its folder, so that a directory step can set the owner.
func (m *Mount) Footprint() step.Footprint {
	e := m.entry(nil)
	footprint := step.Footprint{Claims: []step.Thing{e.thing()}, Edits: step.Paths(fstabPath)}
	if !e.isSwap() && !m.Absent {
		footprint.Makes = step.Paths(e.Dest)
	}
	return footprint
}

// Note is the device, by which pruning knows the entry to be still the agent's.
func (m *Mount) Note(*step.Host) string { return m.entry(nil).Device }

// Check mounts before it writes the entry, so that fstab gets none that has not worked.
func (m *Mount) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	table, listed, err := findEntry(host, m.entry(nil))
	if err != nil {
		return step.Change{}, err
	}
	want := m.entry(listed.entry)
	if lost := want.lostSubvolume(listed.entry); lost != "" && !m.Absent {
		return step.Change{}, fmt.Errorf("line %d of %s mounts %s with %s, and without that the next boot would mount other files; add it to options, or subvol=/ for the top",
			listed.index+1, fstabPath, want.Dest, lost)
	}
	live, err := findLive(host, want)
	if err != nil {
		return step.Change{}, err
	}
	c := &check{List: worklist.List{Host: host}, live: live, listed: listed.entry, hide: m.Hide}
	action, stays := step.Update, &want
	if listed.entry == nil && (live == nil || !m.Mounted) {
		action = step.Create
	}
	if m.Absent {
		action, stays = step.Remove, nil
	}
	if m.Absent || !m.Mounted {
		err = c.release(ctx, want)
	} else {
		err = c.establish(ctx, want)
	}
	if err != nil {
		return step.Change{}, err
	}
	table.set(&c.List, listed, stays)
	if len(c.Diffs) == 0 {
		return step.Change{}, nil
	}
	if slices.ContainsFunc(c.Diffs, func(diff step.Diff) bool { return diff.Field == "device" }) {
		action = step.Replace
	}
	return c.Change(action, c.undoRecord()), nil
}

// A check gathers the work on what is mounted at one place.
type check struct {
	worklist.List
	// live and listed are nil if nothing is mounted, and if fstab has no entry.
	live   attachment
	listed *entry
	hide   bool
	// creates says that the work makes the mount point.
	creates bool
}

// mountedAs returns the entry that describes what is mounted: the one in fstab, or else
// want. What neither describes is someone else's.
func (c *check) mountedAs(ctx context.Context, want entry) (*entry, error) {
	for _, e := range []*entry{c.listed, &want} {
		if e != nil && e.Device != "" && c.live.is(ctx, c.Host, *e) {
			return e, nil
		}
	}
	found := c.live.describe()
	if want.Device == "" && c.listed == nil {
		return &found, nil
	}
	return nil, fmt.Errorf("%s (%s) is mounted at %s, which is neither what the step nor what fstab says; unmount it, or correct device and type",
		found.Device, found.Type, want.Dest)
}

func (c *check) release(ctx context.Context, want entry) error {
	if c.live == nil {
		return nil
	}
	mounted, err := c.mountedAs(ctx, want)
	if err == nil {
		c.Add(step.Diff{Field: "mounted", From: "true", To: "false"}, func(ctx context.Context) error { return detach(ctx, c.Host, *mounted) })
	}
	return err
}

func (c *check) establish(ctx context.Context, want entry) error {
	isStale := c.listed != nil && want.isOpaque() && (want.Device != c.listed.Device || !slices.Equal(want.Options, c.listed.Options))
	if c.live != nil && !isStale && c.live.is(ctx, c.Host, want) {
		c.live.adjust(&c.List, want, c.listed)
		return nil
	}
	if err := checkDevice(ctx, c.Host, want); err != nil {
		return err
	}
	if c.live == nil {
		exists, err := checkMountPoint(c.Host, want, c.hide)
		c.creates = !exists
		c.Add(step.Diff{Field: "mounted", From: "false", To: "true"}, func(ctx context.Context) error { return attach(ctx, c.Host, want, c.hide) })
		return err
	}
	old, err := c.mountedAs(ctx, want)
	if err == nil {
		c.Add(step.Diff{Field: "device", From: old.Device, To: want.Device}, func(ctx context.Context) error { return replace(ctx, c.Host, *old, want, c.hide) })
	}
	return err
}

// rereadFstab keeps systemd from acting on the units that it made from older entries.
func rereadFstab(ctx context.Context, host *step.Host) error {
	if !proc.SystemdRuns() {
		return nil
	}
	if _, err := worklist.Run(ctx, host, proc.Command{Argv: []string{"systemctl", "daemon-reload"}}); err != nil {
		return fmt.Errorf("cannot make systemd reread %s: %w", fstabPath, err)
	}
	return nil
}
