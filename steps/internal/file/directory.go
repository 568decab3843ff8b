package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// DirectoryKind returns the directory kind.
func DirectoryKind() *step.Kind {
	return &step.Kind{
		Name: "directory",
		Doc:  "Keeps a folder, its mode and its owner.",
		New:  func() step.Step { return new(Directory) },
	}
}

// Directory keeps a folder at Dest. It leaves the folder's entries alone.
type Directory struct {
	Dest  string      `hpt:"dest,required,path,public" alias:"path" doc:"Path of the folder; missing parents are created."`
	Perms *step.Perms `hpt:"perms" alias:"mode" doc:"Mode in octal; without it a new folder is 755."`
	User  string      `hpt:"user,public" alias:"owner" doc:"Owner, by name or number."`
	Group string      `hpt:"group,public" doc:"Group, by name or number."`
}

// Claims returns the folder's path.
func (d *Directory) Claims() []step.Thing { return []step.Thing{{Type: step.PathThing, Name: d.Dest}} }

// Needs returns the accounts that own the folder.
func (d *Directory) Needs() []step.Thing { return d.access().needs() }

// Validate refuses a malformed owner.
func (d *Directory) Validate() error { return errors.Join(d.access().validate()...) }

func (d *Directory) access() access { return access{perms: d.Perms, user: d.User, group: d.Group} }

// Check compares the folder's mode and owner. A link that root made stands for
// the folder it leads to, as /lib and /var/run do on most hosts.
func (d *Directory) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	meta, err := d.access().resolve(ctx, host)
	if err != nil {
		return step.Change{}, err
	}
	have, err := host.FS.Stat(d.Dest)
	if errors.Is(err, fs.ErrNotExist) {
		have, err = host.FS.Lstat(d.Dest) // finds a link that leads nowhere
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return d.create(host, meta), nil
	case err != nil:
		return step.Change{}, err
	case have.Type != fs.ModeDir:
		return step.Change{}, fmt.Errorf("cannot manage %s as a folder: it is %s; remove it, or choose another dest", d.Dest, have.What())
	}
	diffs, err := d.access().diffs(host, have, meta.Over(have))
	if err != nil || diffs == nil {
		return step.Change{}, err
	}
	apply := func(context.Context) error { return host.FS.SetMeta(d.Dest, meta) }
	return step.Change{Action: step.Update, Diffs: diffs, Apply: apply}, nil
}

func (d *Directory) create(host *step.Host, meta hostfs.Meta) step.Change {
	perms := uint32(hostfs.NewDirPerms)
	if meta.Perms != nil {
		perms = *meta.Perms
	}
	return step.Change{
		Action: step.Create,
		Diffs:  d.access().creation(perms),
		Apply:  func(context.Context) error { return host.FS.MkdirAll(d.Dest, meta) },
	}
}
