package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// mirror plans one entry of src. inExisting says that its folder is there already.
func (t *tree) mirror(ctx context.Context, name string, want srcEntry, inExisting bool) error {
	if !inExisting {
		return t.add(ctx, name, want, "")
	}
	have, err := t.host.FS.Find(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t.add(ctx, name, want, "")
	case err != nil:
		return err
	case have.Type != want.kind:
		return t.replace(ctx, name, want, have.Info)
	case want.kind == fs.ModeSymlink:
		target, err := t.host.FS.Readlink(name)
		if err != nil {
			return err
		}
		if target == want.target {
			t.host.FS.Adopt(name, hostfs.Declaration{Whole: true})
			return nil
		}
		return t.add(ctx, name, want, "a link to "+target)
	}
	return t.update(ctx, name, want, have)
}

func (t *tree) add(ctx context.Context, name string, want srcEntry, from string) error {
	meta := t.owner
	meta.Perms = &want.perms
	switch want.kind {
	case fs.ModeSymlink:
		t.addDiff(name, step.Diff{From: from, To: "a link to " + want.target})
		t.addWork(name, func(context.Context) error { return t.host.Symlink(name, want.target) })
		return nil
	case fs.ModeDir:
		if want.perms == hostfs.NewDirPerms {
			meta.Perms = nil // so that it inherits a setgid bit and a default ACL
		}
		meta.Perms = cmp.Or(t.fixedPerms(fs.ModeDir), meta.Perms)
		t.addDiff(name, step.Diff{From: from, To: "a folder"})
		t.addWork(name, func(context.Context) error { return t.host.Mkdir(name, meta) })
		return t.compare(ctx, name, want.entries, false)
	}
	file := &File{Dest: name, Src: &want.ref}
	if err := file.verifySource(ctx, t.host); err != nil {
		return err
	}
	private, err := file.privacy(ctx, t.host, t.sensitive, meta)
	if err != nil {
		return err
	}
	want.perms = t.newPerms(name, want) & (private.limit | secretPerms)
	if fixed := t.fixedPerms(0); fixed != nil {
		want.perms = *fixed
	}
	diff := step.Diff{From: from, To: "a file"}
	if from == "" {
		diff.Patch = file.contentDiff(ctx, t.host, nil, want.perms, private).Patch
	}
	t.addDiff(name, diff)
	t.addWrite(file, 0, file.writer(t.host, meta, private))
	return nil
}

// replace plans an entry whose place is taken by another type of thing.
func (t *tree) replace(ctx context.Context, name string, want srcEntry, have hostfs.Info) error {
	if !t.purge {
		return fmt.Errorf("cannot mirror %s to %s: it is %s; remove it, or set purge = true", hostfs.Info{Type: want.kind}.What(), name, have.What())
	}
	described := len(t.diffs)
	if err := t.planFullRemoval(ctx, name); err != nil {
		return err
	}
	from := t.diffs[described].From
	t.diffs = t.diffs[:described]
	return t.add(ctx, name, want, from)
}

func (t *tree) update(ctx context.Context, name string, want srcEntry, found hostfs.Found) error {
	have := found.Info
	meta := t.wantedMeta(name, want, have)
	if want.kind == fs.ModeDir {
		if err := t.adjust(name, have, meta); err != nil {
			return err
		}
		return t.descend(ctx, name, want.entries)
	}
	file := &File{Dest: name, Src: &want.ref}
	same, err := file.isCopy(ctx, t.host, found, want.version)
	if err != nil {
		return err
	}
	if same {
		t.host.FS.Adopt(name, hostfs.Declaration{Whole: true, Secret: t.sensitive})
		return t.adjust(name, have, meta)
	}
	private, err := file.privacy(ctx, t.host, t.sensitive, meta)
	if err != nil {
		return err
	}
	modeIsDeclared := t.fixedPerms(0) != nil || t.declared().exact[name]
	if private.exposesKey(t.host, name, have) && !modeIsDeclared {
		meta.Perms = new(want.perms & ownerPerms)
	}
	staysOpen := meta.Over(have).Perms&worldRead != 0 && !t.closesRoot && !modeIsDeclared
	if staysOpen && private.limit&worldRead == 0 && isOpenToAll(t.host, name, worldRead) {
		return exposure(name, have, "set perms on this folder, or give the file its perms in a later file step")
	}
	metaDiffs, err := t.access.diffs(t.host, have, meta.Over(have))
	t.addDiff(name, merge(file.contentDiff(ctx, t.host, &have, meta.Over(have).Perms, private), metaDiffs))
	t.addWrite(file, have.Size, file.writer(t.host, meta, private))
	return err
}

// adjust plans a change of mode or owner alone, if one is needed.
func (t *tree) adjust(name string, have hostfs.Info, meta hostfs.Meta) error {
	diffs, err := t.access.diffs(t.host, have, meta.Over(have))
	if diffs != nil {
		t.addDiff(name, merge(step.Diff{}, diffs))
		t.addWork(name, func(context.Context) error { return t.host.SetMeta(name, have, meta) })
	}
	return err
}

// descend compares a folder that src has too. A mount point, or a folder that another
// step declares, gets src's entries and nothing else.
func (t *tree) descend(ctx context.Context, name string, wanted []srcEntry) error {
	if t.purge || t.recursion != nil {
		mounted, err := t.host.FS.IsMount(name)
		if err != nil {
			return err
		}
		if mounted || t.declared().exact[name] {
			defer func(purge bool, r *recursion) { t.purge, t.recursion = purge, r }(t.purge, t.recursion)
			t.purge, t.recursion = false, nil
		}
	}
	return t.compare(ctx, name, wanted, true)
}

// newPerms returns the mode of a new entry. A default ACL decides for the ordinary modes.
func (t *tree) newPerms(name string, want srcEntry) uint32 {
	switch want.perms {
	case newFilePerms:
		return t.host.FS.NewPerms(name, hostfs.AnyFile)
	case programPerms:
		return t.host.FS.NewPerms(name, hostfs.AnyFolder)
	}
	return want.perms
}

// wantedMeta never opens a private entry, and leaves the mode and owner of a path to a
// step that declares it.
func (t *tree) wantedMeta(name string, want srcEntry, have hostfs.Info) hostfs.Meta {
	meta := t.owner
	meta.Perms = new(want.perms)
	if found := have.Perms & uint32(fs.ModePerm); found != want.perms && found == t.newPerms(name, want) {
		*meta.Perms = found
	}
	if have.Perms&worldRead == 0 {
		// It stays private. Those who may read it may also run it, if src is a program.
		*meta.Perms &= have.Perms | (have.Perms&readPerms)>>2
	}
	if want.kind == fs.ModeDir {
		*meta.Perms |= have.Perms &^ uint32(fs.ModePerm)
	}
	meta.Perms = cmp.Or(t.fixedPerms(want.kind), meta.Perms)
	if meta.Over(have) != have && t.declared().exact[name] {
		return hostfs.Meta{}
	}
	return meta
}

// merge joins an entry's differences of content, mode and owner into one Diff.
func merge(diff step.Diff, more []step.Diff) step.Diff {
	for _, each := range more {
		diff.From = strings.TrimPrefix(diff.From+", "+each.Field+" "+each.From, ", ")
		diff.To = strings.TrimPrefix(diff.To+", "+each.Field+" "+each.To, ", ")
	}
	return diff
}
