package archive

import (
	"context"
	"fmt"
	"io/fs"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A run has one undo journal, so an archive must leave room in it for other steps.
const (
	maxJournaledFiles = 1000
	maxJournaledSize  = 64 << 20
)

// localDiffs tells a plan what people and programs have done in dest, and what becomes
// of it. A new owner or exclude alone is no reason to undo an edit.
func localDiffs(ctx context.Context, host *step.Host, have, want origin) ([]step.Diff, error) {
	old, err := readManifestIn(host, want.Dest)
	if err != nil {
		return nil, err
	}
	declared := map[string]bool{}
	for _, thing := range host.Declared() {
		declared[thing.Name] = declared[thing.Name] || thing.Type == step.PathThing
	}
	var additions, edits nameList
	err = walk(ctx, host, want.Dest, func(e hostfs.TreeEntry) error {
		if e.Type == fs.ModeDir || declared[path.Join(want.Dest, e.Name)] {
			return nil
		}
		switch old.conditionUnder(want.Exclude, e) {
		case added:
			additions.add(e.Name)
		case edited:
			edits.add(e.Name)
		case unchanged:
		}
		return nil
	})
	if err == nil && edits.count > 0 && have.SHA256 == want.SHA256 && have.Strip == want.Strip && have.File == want.File {
		err = &destError{
			want.Dest, "a new user, group or exclude means unpacking again, which would undo the edits to " + edits.String(),
			"remove what was edited, or make that change together with the next version",
		}
	}
	var diffs []step.Diff
	if additions.count > 0 {
		diffs = append(diffs, step.Diff{Field: "added", From: additions.String(), To: "kept"})
	}
	if edits.count > 0 {
		diffs = append(diffs, step.Diff{Field: "edited", From: edits.String(), To: "backed up"})
	}
	return diffs, err
}

// A carrier brings what is not the old version's own from dest into the new folder.
// It changes nothing in dest, so a failure or a kill leaves that whole.
type carrier struct {
	host  *step.Host
	stage *hostfs.Stage
	new   *builder
	old   manifest
	dest  string

	// folders are those of dest by name, and order lists them parents first.
	folders map[string]*oldFolder
	order   []string
	// displaced holds the digests of the files that a rollback can bring back.
	displaced     map[string]string
	journaledSize int64
	backedUp      nameList
}

// carryOver completes the new folder in the stage, given the manifest of the one at dest.
func carryOver(ctx context.Context, host *step.Host, stage *hostfs.Stage, b *builder, old manifest, want origin) error {
	c := &carrier{host: host, stage: stage, new: b, old: old, dest: want.Dest, folders: map[string]*oldFolder{}, displaced: map[string]string{}}
	err := walk(ctx, host, c.dest, func(e hostfs.TreeEntry) error {
		if e.Type == fs.ModeDir {
			return c.folder(e)
		}
		return c.file(e)
	})
	if err != nil {
		return err
	}
	if err := b.writeManifest(want, c.displaced); err != nil {
		return fmt.Errorf("cannot write %s: %w", path.Join(c.dest, manifestName), withoutPath(err))
	}
	c.backedUp.warn(host, "this version replaces or drops what was edited or added there; the old content is in the backups")
	return c.keepFolderAccess()
}

func (c *carrier) folder(e hostfs.TreeEntry) error {
	access, err := e.Access()
	if hostfs.IsAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	c.stage.Discard(e)
	c.folders[e.Name] = &oldFolder{access: access, changed: access.HasACL() || c.old.accessChanged(e)}
	c.order = append(c.order, e.Name)
	if c.old.condition(e) == added {
		_, err = c.makeFolder(e.Name)
	}
	return err
}

// makeFolder makes sure that the new tree has a folder of dest, and reports false if the
// archive has something else in the way.
func (c *carrier) makeFolder(name string) (bool, error) {
	folder := c.folders[name]
	s, unpacked := c.new.entries[name]
	switch {
	case folder == nil, unpacked && s.kind != fs.ModeDir:
		return false, nil
	case name == ".", folder.holdsAdded:
		return true, nil
	}
	if ok, err := c.makeFolder(path.Dir(name)); !ok || err != nil {
		return false, err
	}
	folder.holdsAdded = true
	if unpacked {
		return true, nil
	}
	return true, c.stage.Root.Mkdir(name, ownerPerms)
}

// file deals with anything but a folder.
func (c *carrier) file(e hostfs.TreeEntry) error {
	state := c.old.conditionUnder(c.new.placer.exclude, e)
	replacement, taken := c.new.entries[e.Name]
	if c.isRestored(e, state) && replacement.kind != fs.ModeDir {
		if taken {
			if err := c.new.root.Remove(e.Name); err != nil {
				return err
			}
			delete(c.new.closedKeys, e.Name)
		}
		state, taken = added, false
	}
	if state == added && !taken {
		if ok, err := c.makeFolder(path.Dir(e.Name)); err != nil {
			return err
		} else if ok {
			return c.stage.Carry(e)
		}
	}
	if taken && replacement.kind == 0 && e.Type == 0 {
		if err := c.keepFileAccess(e, state); err != nil {
			return err
		}
	}
	if state == unchanged || taken && replacement.kind == e.Type && digestOf(e) == replacement.digest {
		c.stage.Discard(e)
		return nil
	}
	return c.displace(e)
}

// isRestored reports whether a rollback has just put back a file that the failed version
// displaced. It then stays as it is, as it was before that version.
func (c *carrier) isRestored(e hostfs.TreeEntry, state condition) bool {
	digest, displaced := c.old.displaced[e.Name]
	return c.host.Fallback && displaced && state != unchanged && digest == digestOf(e)
}

// displace keeps a copy of a file that the new folder has no place for. If no backup
// can be made, the file is not discarded, and so is set aside after the swap.
func (c *carrier) displace(e hostfs.TreeEntry) error {
	if e.Type == fs.ModeIrregular {
		return nil
	}
	name := path.Join(c.dest, e.Name)
	if c.host.FS.Journal != nil && len(c.displaced) < maxJournaledFiles && c.journaledSize+e.Size <= maxJournaledSize {
		if err := c.host.FS.JournalPath(name); err != nil {
			return err
		}
		c.displaced[e.Name] = digestOf(e)
		c.journaledSize += e.Size
	}
	if c.host.FS.BackupDir != "" && c.host.FS.Backup(name) == nil {
		c.stage.Discard(e)
		c.backedUp.add(e.Name)
	}
	return nil
}
