package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// SymlinkKind returns the symlink kind.
func SymlinkKind() *step.Kind {
	return &step.Kind{
		Name:       "symlink",
		Doc:        "Keeps a symbolic link pointing at a target.",
		New:        func() step.Declared { return new(Symlink) },
		Rollback:   step.Rollback{Policy: step.Journaled},
		Prune:      pruneAs(fs.ModeSymlink),
		DefersSync: true,
	}
}

// Symlink keeps a symbolic link pointing at Target.
type Symlink struct {
	Dest   string  `hpt:"dest,required,path,public" alias:"path" doc:"Path of the link; missing parents are created."`
	Target *string `hpt:"target,public" doc:"What the link points at, which need not exist; required unless absent."`
	Force  bool    `hpt:"force" doc:"Replace a file or an empty folder that is in the way."`
	Absent bool    `hpt:"absent" doc:"Remove the link, never what it points at."`
}

var _ step.Validator = (*Symlink)(nil)

// Footprint claims the link's path.
func (s *Symlink) Footprint() step.Footprint { return step.Footprint{Claims: step.Paths(s.Dest)} }

// Validate refuses a target that no link could usefully have.
func (s *Symlink) Validate() error {
	switch {
	case s.Absent:
		return nil
	case s.Target == nil || *s.Target == "":
		return step.Invalid("target", "a link needs one; set it, or set absent = true")
	case strings.Contains(*s.Target, "\x00"):
		return step.Invalid("target", "a path cannot hold a zero byte")
	case *s.Target == s.Dest || *s.Target == path.Base(s.Dest):
		return step.Invalid("target", "the link would point at itself; dest is the link, and target is what it points at")
	}
	return nil
}

// Check compares the link's text, and never follows it.
func (s *Symlink) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	switch {
	case s.Absent && s.Force:
		return removal(host, s.Dest, fs.ModeSymlink, 0, fs.ModeDir, fs.ModeIrregular)
	case s.Absent:
		return removal(host, s.Dest, fs.ModeSymlink)
	}
	have, err := host.FS.Lstat(s.Dest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s.change(host, step.Create, "")
	case err != nil:
		return step.Change{}, err
	case have.Type != fs.ModeSymlink:
		return s.replacement(host, have)
	}
	target, err := host.FS.Readlink(s.Dest)
	if err != nil {
		return step.Change{}, err
	}
	if target == *s.Target {
		host.FS.Adopt(s.Dest, hostfs.Declaration{Whole: true})
		return step.Change{}, nil
	}
	return s.change(host, step.Update, target)
}

func (s *Symlink) change(host *step.Host, action step.Action, from string) (step.Change, error) {
	if err := CheckReplaceable(host, s.Dest); err != nil {
		return step.Change{}, err
	}
	return step.Change{
		Action: action,
		Diffs:  []step.Diff{{Field: "target", From: from, To: *s.Target}},
		Apply:  func(context.Context) error { return host.Symlink(s.Dest, *s.Target) },
	}, nil
}

func (s *Symlink) replacement(host *step.Host, have hostfs.Info) (step.Change, error) {
	if !s.Force {
		return step.Change{}, fmt.Errorf("cannot make %s a link: it is %s; set force = true to replace it", s.Dest, have.What())
	}
	if err := removable(host, s.Dest, have); err != nil {
		return step.Change{}, err
	}
	change, err := s.change(host, step.Replace, "("+have.What()+")")
	if err == nil && have.Type == fs.ModeDir {
		change.Apply = func(context.Context) error {
			if err := host.Remove(s.Dest); err != nil {
				return err
			}
			return step.Touched(host.Symlink(s.Dest, *s.Target))
		}
	}
	return change, err
}
