package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// DirectoryKind returns the directory kind.
func DirectoryKind() *step.Kind {
	return &step.Kind{
		Name:       "directory",
		Doc:        "Keeps a folder, its mode and its owner, and can mirror a tree into it.",
		New:        func() step.Declared { return new(Directory) },
		Rollback:   step.Rollback{Policy: step.Journaled},
		Prune:      pruneAs(fs.ModeDir),
		DefersSync: true,
	}
}

// Directory keeps a folder at Dest.
type Directory struct {
	Dest      string       `hpt:"dest,required,path,public" alias:"path" doc:"Path of the folder; missing parents are created."`
	Src       *content.Ref `hpt:"src" alias:"source" doc:"Reference to a folder whose files, folders and links are mirrored into this one."`
	Purge     bool         `hpt:"purge" doc:"Remove the entries that are not in src and that no step manages."`
	Recurse   bool         `hpt:"recurse" doc:"Give everything in the folder its user and group, and every folder in it its perms; no link is followed."`
	FilePerms *step.Perms  `hpt:"file_perms" alias:"file_mode" doc:"With recurse, the mode of every file in the folder."`
	Perms     *step.Perms  `hpt:"perms" alias:"mode" doc:"Mode of the folder, in octal; without it a new folder is 755 or as a default ACL says, and no more open than its src on the host."`
	User      string       `hpt:"user,public" alias:"owner" doc:"Owner of the folder and of what is mirrored, by name or number."`
	Group     string       `hpt:"group,public" doc:"Group of the folder and of what is mirrored, by name or number."`
	Absent    bool         `hpt:"absent" doc:"Remove the folder, which must be empty unless purge is set."`
}

var _ step.Validator = (*Directory)(nil)

// Footprint claims the path, and needs the accounts that own it.
func (d *Directory) Footprint() step.Footprint {
	footprint := step.Footprint{Claims: step.Paths(d.Dest), Keeps: d.keeps}
	if !d.Absent {
		footprint.Needs = d.access().Needs()
	}
	return footprint
}

// keeps reports whether src has an entry at a path or at a line's file, or
// cannot be asked.
func (d *Directory) keeps(ctx context.Context, host *step.Host, thing step.Thing) bool {
	name, ok := fileOf(thing)
	below, inside := strings.CutPrefix(name, d.Dest+"/")
	if !ok || !inside || d.Src == nil || d.Absent {
		return false
	}
	entry, err := d.Src.Join(below)
	if err == nil {
		_, err = host.Content.Stat(ctx, entry)
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// Validate refuses a malformed owner, a src that is no tree, and a purge that
// would wreck the host.
func (d *Directory) Validate() error {
	errs := d.access().Validate()
	if d.Purge && isSystemFolder(d.Dest) {
		errs = append(errs, step.Invalid("purge", d.Dest+" is a system folder; purge only a folder that is wholly yours"))
	}
	switch {
	case d.Recurse && isSystemFolder(d.Dest):
		errs = append(errs, step.Invalid("recurse", d.Dest+" is a system folder; recurse only into a folder that is wholly yours"))
	case d.Recurse && !d.Absent && d.access() == Access{} && d.FilePerms == nil:
		errs = append(errs, step.Invalid("recurse", "it has nothing to set; give user, group, perms or file_perms. A src is mirrored at every depth without it"))
	case !d.Recurse && d.FilePerms != nil:
		errs = append(errs, step.Invalid("file_perms", "it is for the files in the folder; set recurse = true"))
	}
	switch {
	case d.Src == nil:
	case d.Src.Origin == content.HTTP || d.Src.SHA256 != "":
		errs = append(errs, step.Invalid("src", "a URL or a digest names one file, not a folder; to unpack one, use an archive step"))
	case d.Src.Origin == content.Host && overlap(d.Src.Path, d.Dest):
		errs = append(errs, step.Invalid("src", "src and dest lie one inside the other; keep them apart"))
	}
	return errors.Join(errs...)
}

func overlap(a, b string) bool { return hostfs.Within(a, b) || hostfs.Within(b, a) }

func (d *Directory) access() Access { return Access{Perms: d.Perms, User: d.User, Group: d.Group} }

// Check compares the folder, and then its entries if it manages any.
func (d *Directory) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if d.Absent {
		return d.removal(ctx, host)
	}
	meta, err := d.access().Resolve(ctx, host)
	if err != nil {
		return step.Change{}, err
	}
	own, err := d.checkFolder(host, meta)
	if err != nil || d.Src == nil && !d.Purge && !d.Recurse {
		return own, err
	}
	t, err := d.tree(host, own.Action != step.Create)
	if err != nil {
		return step.Change{}, err
	}
	t.owner = hostfs.Meta{UID: meta.UID, GID: meta.GID}
	if d.Recurse {
		t.recursion = &recursion{filePerms: d.FilePerms, applied: turn.Applied, settled: turn.Settled}
	}
	t.sensitive = turn.Sensitive || d.wouldExposeSrc(host)
	t.closesRoot = meta.Perms != nil && *meta.Perms&worldSearch == 0
	var wanted []srcEntry
	if d.Src != nil {
		wanted, err = listSrc(ctx, host, *d.Src)
	}
	if err == nil {
		err = t.compare(ctx, t.root, wanted, own.Action != step.Create)
	}
	if err != nil {
		return step.Change{}, err
	}
	return t.change(own), nil
}

// wouldExposeSrc reports whether src is closed to others, and the folder at Dest is open
// although no perms ask for that. Its files must then keep others out themselves.
func (d *Directory) wouldExposeSrc(host *step.Host) bool {
	return d.Perms == nil && d.Src != nil && host.Content.IsPrivate(*d.Src) && isOpenToAll(host, d.Dest, worldSearch)
}

// checkFolder follows a link at Dest if root made it, since /lib and /var/run are such
// links on most hosts.
func (d *Directory) checkFolder(host *step.Host, meta hostfs.Meta) (step.Change, error) {
	have, err := host.FS.Stat(d.Dest)
	if errors.Is(err, fs.ErrNotExist) {
		have, err = host.FS.Lstat(d.Dest) // finds a link that leads nowhere
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := CheckReplaceable(host, d.Dest); err != nil {
			return step.Change{}, err
		}
		return d.create(host, meta), nil
	case err != nil:
		return step.Change{}, err
	case have.Type != fs.ModeDir:
		return step.Change{}, inTheWay(d.Dest, "a folder", have)
	}
	diffs, err := d.access().diffs(host, have, meta.Over(have))
	if err != nil || diffs == nil {
		return step.Change{}, err
	}
	if err := checkMetaSettable(host, d.Dest); err != nil {
		return step.Change{}, err
	}
	apply := func(context.Context) error { return host.SetMeta(d.Dest, have, meta) }
	return step.Change{Action: step.Update, Diffs: diffs, Apply: apply}, nil
}

func (d *Directory) create(host *step.Host, meta hostfs.Meta) step.Change {
	perms := host.FS.NewPerms(d.Dest, hostfs.AnyFolder)
	if meta.Perms == nil && d.Src != nil && d.Src.Origin == content.Host {
		// A closed folder may be all that keeps its files private.
		if src, err := host.Content.StatReachable(d.Src.Path); err == nil && src.Perms&worldRead == 0 {
			meta.Perms = new(perms & (src.Perms | ownerPerms))
		}
	}
	if meta.Perms != nil {
		perms = *meta.Perms
	}
	return step.Change{
		Action: step.Create,
		Diffs:  d.access().creation(perms),
		Apply:  func(context.Context) error { return host.Mkdir(d.Dest, meta) },
	}
}

// tree begins the comparison of the folder's entries. It repeats the checks of Validate
// on the real paths, which the compiler could not see.
func (d *Directory) tree(host *step.Host, exists bool) (*tree, error) {
	t := &tree{host: host, dest: d.Dest, root: d.Dest, purge: d.Purge, absent: d.Absent, access: d.access()}
	if !exists {
		return t, nil
	}
	var err error
	if t.root, err = host.FS.RealPath(d.Dest); err != nil {
		return nil, err
	}
	sweeps, verb := d.Purge || d.Recurse, "recurse into"
	if d.Purge {
		verb = "purge"
	}
	if sweeps && isSystemFolder(t.root) {
		return nil, fmt.Errorf("cannot %s %s: it leads to the system folder %s", verb, d.Dest, t.root)
	}
	if state, err := host.FS.RealPath(host.StateDir); err == nil && sweeps && hostfs.Within(t.root, state) {
		return nil, fmt.Errorf("cannot %s %s: it is the agent's own state", verb, d.Dest)
	}
	if d.Src != nil && d.Src.Origin == content.Host && !d.Absent {
		if src, err := host.FS.RealPath(d.Src.Path); err == nil && overlap(src, t.root) {
			return nil, fmt.Errorf("cannot mirror %s into %s: through a link, one lies inside the other", d.Src, d.Dest)
		}
	}
	return t, nil
}

func (d *Directory) removal(ctx context.Context, host *step.Host) (step.Change, error) {
	if have, err := host.FS.Lstat(d.Dest); err != nil || have.Type != fs.ModeDir || !d.Purge {
		return removal(host, d.Dest, fs.ModeDir)
	}
	t, err := d.tree(host, true)
	if err == nil {
		err = t.planFullRemoval(ctx, t.root)
	}
	if err != nil {
		return step.Change{}, err
	}
	change := t.change(step.Change{})
	change.Action = step.Remove
	return change, nil
}
