// Package archive is the archive kind: it keeps a folder that holds an unpacked
// tar or zip file. It trusts no entry of an archive, and does not know where the
// archive comes from.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
)

// Kind returns the archive kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:  "archive",
		Doc:   "Keeps a folder that holds an unpacked tar or zip file.",
		New:   func() step.Declared { return new(Archive) },
		Prune: prune,
	}
}

// Archive keeps Src unpacked at Dest.
type Archive struct {
	Dest    string            `hpt:"dest,required,path,public" alias:"path" doc:"Path of the folder, which this step must have made; missing parents are created."`
	Src     *content.Ref      `hpt:"src" alias:"source" doc:"Reference to a tar file, a zip file or a single compressed file; required unless absent."`
	SHA256  string            `hpt:"sha256" doc:"Digest that src must have; required for a URL."`
	Headers map[string]string `hpt:"headers" doc:"HTTP headers for the download of a URL; they may hold secrets."`
	Strip   int               `hpt:"strip" doc:"Number of leading parts to drop from each entry's path."`
	Exclude []string          `hpt:"exclude,public" doc:"Patterns for files and folders to leave out; one that begins with / starts at dest, any other at any depth."`
	User    string            `hpt:"user,public" alias:"owner" doc:"Owner of all that is unpacked, by name or number."`
	Group   string            `hpt:"group,public" doc:"Group of all that is unpacked, by name or number."`
	Absent  bool              `hpt:"absent" doc:"Remove the folder, which must hold only what was unpacked."`
}

var _ step.Validator = (*Archive)(nil)

// Footprint claims the path, and needs the accounts that own it.
func (a *Archive) Footprint() step.Footprint {
	footprint := step.Footprint{Claims: step.Paths(a.Dest), Keeps: a.keeps}
	if !a.Absent {
		footprint.Needs = a.access().Needs()
	}
	return footprint
}

// keeps reports whether a path came out of the archive. If the manifest cannot be read,
// any path in the folder counts, so that nothing is pruned by mistake.
func (a *Archive) keeps(_ context.Context, host *step.Host, thing step.Thing) bool {
	if a.Absent || thing.Type != step.PathThing || !hostfs.Within(thing.Name, a.Dest) {
		return false
	}
	have, err := readManifest(host, a.Dest)
	if err != nil || thing.Name == a.Dest {
		return true
	}
	_, unpacked := have.entries[strings.TrimPrefix(thing.Name, a.Dest+"/")]
	return unpacked
}

func (a *Archive) access() file.Access { return file.Access{User: a.User, Group: a.Group} }

// Validate refuses what could never be unpacked.
func (a *Archive) Validate() error {
	errs := a.access().Validate()
	switch {
	case a.Absent:
	case a.Src == nil:
		errs = append(errs, step.Invalid("src", "an archive needs one; set it, or set absent = true"))
	case a.Src.Origin == content.Host && hostfs.Within(a.Src.Path, a.Dest):
		errs = append(errs, step.Invalid("src", "it lies inside dest, which does not exist until it is unpacked; keep it elsewhere"))
	}
	if a.Strip < 0 {
		errs = append(errs, step.Invalid("strip", "it cannot be negative"))
	}
	if err := exclusions(a.Exclude).validate(); err != nil {
		errs = append(errs, step.Invalid("exclude", err.Error()))
	}
	return errors.Join(errs...)
}

// Check compares the step with the manifest that the last unpacking left.
func (a *Archive) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	if a.Absent {
		return removal(ctx, host, a.Dest)
	}
	have, err := readOrigin(host, a.Dest)
	exists := !errors.Is(err, fs.ErrNotExist)
	if exists && err != nil {
		return step.Change{}, err
	}
	want, err := a.origin(ctx, host)
	if err != nil {
		return step.Change{}, err
	}
	change := step.Change{Action: step.Create, Diffs: a.diffs(nil, want)}
	if exists {
		if err := refusePlanted(host, want); err != nil {
			return step.Change{}, err
		}
		if have.File != "" {
			want.File = decompressedName(a.fileName())
		}
		change = step.Change{Action: step.Update, Diffs: a.diffs(&have, want)}
		if change.Diffs == nil {
			return finishInterrupted(host, a.Dest), nil
		}
		local, err := localDiffs(ctx, host, have, want)
		if err != nil {
			return step.Change{}, err
		}
		change.Diffs = append(change.Diffs, local...)
	}
	if err := file.CheckReplaceable(host, a.Dest); err != nil {
		return step.Change{}, err
	}
	if err := a.verifySrc(ctx, host); err != nil {
		return step.Change{}, err
	}
	change.Apply = func(ctx context.Context) error {
		return step.Atomic(host.FS.WithParents(a.Dest, func() error { return a.install(ctx, host, want) }))
	}
	return change, nil
}

// origin reads the archive only if no digest is pinned, and it may have changed.
func (a *Archive) origin(ctx context.Context, host *step.Host) (origin, error) {
	meta, err := a.access().Resolve(ctx, host)
	want := origin{Dest: a.Dest, SHA256: a.Src.SHA256, Strip: a.Strip, Exclude: slices.Sorted(slices.Values(a.Exclude)), UID: meta.UID, GID: meta.GID}
	if err == nil && want.SHA256 == "" {
		want.SHA256, err = file.DigestSrc(ctx, host, *a.Src)
	}
	return want, err
}

// diffs compares with have, which is nil for a new folder.
func (a *Archive) diffs(have *origin, want origin) []step.Diff {
	var from origin
	if have != nil {
		from = *have
	}
	var diffs []step.Diff
	if from.SHA256 != want.SHA256 {
		diffs = append(diffs, step.Diff{Field: "sha256", From: fmt.Sprintf("%.12s", from.SHA256), To: fmt.Sprintf("%.12s", want.SHA256)})
	}
	if have != nil && from.Strip != want.Strip {
		diffs = append(diffs, step.Diff{Field: "strip", From: strconv.Itoa(from.Strip), To: strconv.Itoa(want.Strip)})
	}
	if have != nil && !slices.Equal(from.Exclude, want.Exclude) {
		diffs = append(diffs, step.Diff{Field: "exclude", From: strings.Join(from.Exclude, ", "), To: strings.Join(want.Exclude, ", ")})
	}
	if from.SHA256 == want.SHA256 && from.File != want.File {
		diffs = append(diffs, step.Diff{Field: "file", From: from.File, To: want.File})
	}
	if want.UID != nil && number(from.UID) != number(want.UID) {
		diffs = append(diffs, step.Diff{Field: "user", From: number(from.UID), To: a.User})
	}
	if want.GID != nil && number(from.GID) != number(want.GID) {
		diffs = append(diffs, step.Diff{Field: "group", From: number(from.GID), To: a.Group})
	}
	return diffs
}

func number(id *int) string {
	if id == nil {
		return ""
	}
	return strconv.Itoa(*id)
}

// install builds the new version beside dest, carries over what was added to the old
// one, and swaps the two.
func (a *Archive) install(ctx context.Context, host *step.Host, want origin) error {
	return withStage(host, a.Dest, func(stage *hostfs.Stage) error {
		b, err := a.unpack(ctx, host, stage, &want)
		if err != nil {
			return fmt.Errorf("cannot unpack %s into %s: %w", a.Src, a.Dest, err)
		}
		host.FS.InvalidateCache() // unpacking took a while
		switch old, err := readManifest(host, a.Dest); {
		case errors.Is(err, fs.ErrNotExist):
			if err := b.finishNew(want); err != nil {
				return withoutPath(err)
			}
		case err != nil:
			return err
		default:
			if err := carryOver(ctx, host, stage, b, old, want); err != nil {
				return err
			}
		}
		if err := stage.Swap(); err != nil {
			return err
		}
		b.warn(host)
		return nil
	})
}
