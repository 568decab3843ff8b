// Package file holds the kinds that manage a path or a part of one: file,
// directory, symlink and line. It reaches the disk only through hostfs, and does
// not know how a template is rendered or how remote content is fetched.
package file

import (
	"context"
	"errors"
	"io/fs"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Kind returns the file kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:       "file",
		Doc:        "Keeps a file's content, mode and owner.",
		New:        func() step.Declared { return new(File) },
		Rollback:   step.Rollback{Policy: step.Journaled},
		Prune:      pruneAs(0),
		DefersSync: true,
	}
}

// File keeps a regular file at Dest.
type File struct {
	Dest      string            `hpt:"dest,required,path,public" alias:"path" doc:"Path of the file; missing parents are created."`
	Content   *step.Text        `hpt:"content,oneof=content" doc:"Text that the file holds."`
	Src       *content.Ref      `hpt:"src,oneof=content" alias:"source" doc:"Reference to a file of any size, copied byte for byte."`
	Template  *step.Template    `hpt:"template,oneof=content" doc:"Reference to a template whose result the file holds."`
	Vars      cty.Value         `hpt:"vars" doc:"Further names that the template can use."`
	SHA256    string            `hpt:"sha256" doc:"Digest that src or template must have; required for a URL."`
	Headers   map[string]string `hpt:"headers" doc:"HTTP headers for the download of a URL; they may hold secrets."`
	Perms     *step.Perms       `hpt:"perms" alias:"mode" doc:"Mode in octal; without it a new file is 644 or as a default ACL says, no more open than its src on the host, and 600 if it is sensitive or holds a secret or a private key."`
	User      string            `hpt:"user,public" alias:"owner" doc:"Owner, by name or number."`
	Group     string            `hpt:"group,public" doc:"Group, by name or number."`
	Validator string            `hpt:"validate,script" doc:"Command that must accept the new content first; %s is the path of a staged copy."`
	Create    *bool             `hpt:"create" doc:"Whether a missing file is made, as it is by default; with false, only a file that is there is adjusted."`
	Absent    bool              `hpt:"absent" doc:"Remove the file, or a link in its place."`
}

var _ step.Validator = (*File)(nil)

// Footprint claims the path, and needs the accounts that own it.
func (f *File) Footprint() step.Footprint {
	footprint := step.Footprint{Claims: step.Paths(f.Dest), Keeps: f.keeps}
	if !f.Absent {
		footprint.Needs = f.access().Needs()
	}
	if f.hasContent() || f.Absent {
		footprint.Fills = footprint.Claims
	}
	return footprint
}

// keeps reports whether thing is a line in a file whose whole content is set.
func (f *File) keeps(_ context.Context, _ *step.Host, thing step.Thing) bool {
	name, ok := fileOf(thing)
	return ok && name == f.Dest && f.hasContent()
}

func (f *File) access() Access { return Access{Perms: f.Perms, User: f.User, Group: f.Group} }

// Validate refuses a malformed owner, and a validate that could not see the file.
func (f *File) Validate() error {
	return errors.Join(append(f.access().Validate(), step.CheckValidator(f.Validator))...)
}

// Check compares the file's real content, mode and owner.
func (f *File) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if f.Absent {
		return removal(host, f.Dest, 0, fs.ModeSymlink)
	}
	have, err := host.FS.Find(f.Dest)
	switch {
	case hostfs.IsAbsent(err) && f.Create != nil && !*f.Create:
		return step.Change{}, nil
	case errors.Is(err, fs.ErrNotExist):
		return f.create(ctx, host, turn.Sensitive)
	case err != nil:
		return step.Change{}, err
	case have.Type == fs.ModeSymlink:
		return step.Change{}, host.LinkInTheWay(f.Dest)
	case have.Type != 0:
		return step.Change{}, inTheWay(f.Dest, "a file", have.Info)
	}
	return f.update(ctx, host, have, turn.Sensitive)
}

func (f *File) create(ctx context.Context, host *step.Host, sensitive bool) (step.Change, error) {
	meta, err := f.access().Resolve(ctx, host)
	if err != nil {
		return step.Change{}, err
	}
	if !f.hasContent() && meta.Perms != nil && *meta.Perms&execPerms != 0 {
		return step.Change{}, step.Missing(f.Dest, "with an executable mode and no content, this step would make an empty program. "+
			"Install the file in an earlier step, give it content, or set create = false to adjust it only where it is there")
	}
	if err := f.verifySource(ctx, host); err != nil {
		return step.Change{}, err
	}
	private, err := f.privacy(ctx, host, sensitive, meta)
	if err != nil {
		return step.Change{}, err
	}
	if err := CheckReplaceable(host, f.Dest); err != nil {
		return step.Change{}, err
	}
	if meta.Perms == nil {
		meta.Perms = new(host.FS.NewPerms(f.Dest, hostfs.AnyFile) & private.behindFolders)
	}
	var diffs []step.Diff
	if f.hasContent() {
		diffs = append(diffs, f.contentDiff(ctx, host, nil, *meta.Perms, private))
	}
	return step.Change{
		Action:    step.Create,
		Diffs:     append(diffs, f.access().creation(*meta.Perms)...),
		Apply:     f.writer(host, meta, private),
		Groupable: f.isGroupable(host, 0),
	}, nil
}

func (f *File) update(ctx context.Context, host *step.Host, found hostfs.Found, sensitive bool) (step.Change, error) {
	have := found.Info
	meta, err := f.access().Resolve(ctx, host)
	if err != nil {
		return step.Change{}, err
	}
	same, err := f.sameContent(ctx, host, found)
	var private privacy
	if err == nil && !same {
		private, err = f.privacy(ctx, host, sensitive, meta)
	}
	if err != nil {
		return step.Change{}, err
	}
	if meta.Perms == nil && (f.isSecret() && have.Perms&othersPerms != 0 || private.exposesKey(host, f.Dest, have)) {
		meta.Perms = new(uint32(secretPerms))
	}
	if !same && meta.Perms == nil && private.behindFolders&worldRead == 0 && isOpenToAll(host, f.Dest, worldRead) {
		return step.Change{}, exposure(f.Dest, have, "set perms = 600, or 640 and a group, or perms = 644 if everyone may read this")
	}
	want := meta.Over(have)
	diffs, err := f.access().diffs(host, have, want)
	if err != nil {
		return step.Change{}, err
	}
	if !same {
		if err := CheckReplaceable(host, f.Dest); err != nil {
			return step.Change{}, err
		}
		return step.Change{
			Action:    step.Update,
			Diffs:     append([]step.Diff{f.contentDiff(ctx, host, &have, want.Perms, private)}, diffs...),
			Apply:     f.writer(host, meta, private),
			Groupable: f.isGroupable(host, have.Size),
		}, nil
	}
	host.FS.Adopt(f.Dest, hostfs.Declaration{Whole: f.hasContent(), Secret: sensitive || f.isSecret()})
	if diffs == nil {
		return step.Change{}, nil
	}
	if err := checkMetaSettable(host, f.Dest); err != nil {
		return step.Change{}, err
	}
	apply := func(context.Context) error { return host.SetMeta(f.Dest, have, meta) }
	return step.Change{Action: step.Update, Diffs: diffs, Apply: apply}, nil
}

// writer returns the Apply that writes the wanted content.
func (f *File) writer(host *step.Host, meta hostfs.Meta, private privacy) func(context.Context) error {
	return func(ctx context.Context) error {
		source, err := f.open(ctx, host)
		if err != nil {
			return step.Untouched(err)
		}
		defer source.Close()
		return host.WriteFile(f.Dest, source, step.WriteOptions{Meta: meta, Secret: private.secret, Validate: host.Validator(ctx, f.Validator)})
	}
}
