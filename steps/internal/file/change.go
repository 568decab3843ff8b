package file

import (
	"errors"
	"fmt"
	"io"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// write puts an edited text at dest once accept has passed the staged copy.
func write(host *step.Host, dest string, content io.Reader, meta hostfs.Meta, accept func(staged string) error) error {
	text, err := io.ReadAll(content)
	if err != nil {
		return step.Untouched(err)
	}
	return host.EditFile(dest, text, step.WriteOptions{Meta: meta, Validate: accept})
}

// setMeta changes a file or folder in place. A mode can decide how the agent reads one
// of its own files, so one that Vet refuses is taken back.
func setMeta(host *step.Host, dest string, have hostfs.Info, meta hostfs.Meta) error {
	if err := host.FS.RememberMeta(dest); err != nil {
		return Atomic(err)
	}
	if err := host.FS.SetMeta(dest, meta); err != nil || host.Vet == nil || have.Type != 0 {
		return err
	}
	refusal := host.Vet(dest, dest)
	if refusal == nil {
		return nil
	}
	if err := host.FS.SetMeta(dest, hostfs.Meta{Perms: &have.Perms, UID: &have.UID, GID: &have.GID}); err != nil {
		return errors.Join(refusal, err)
	}
	return step.Untouched(refusal)
}

// Atomic takes the result of an all-or-nothing change by hostfs, and marks a
// failure that changed nothing as such.
func Atomic(err error) error { return step.Atomic(err) }

// partway takes the mark of Atomic off a failure that followed other changes.
func partway(err error) error {
	if errors.Is(err, step.ErrUntouched) {
		return errors.New(err.Error())
	}
	return err
}

func inTheWay(dest, wanted string, have hostfs.Info) error {
	return fmt.Errorf("cannot manage %s as %s: it is %s; remove it, or choose another dest", dest, wanted, have.What())
}

// linkInTheWay is an error that an earlier step can cure. Only a command can,
// since two steps cannot both claim dest.
func linkInTheWay(host *step.Host, dest string) error {
	target, err := host.FS.Readlink(dest)
	if err != nil {
		return err
	}
	return step.Missing("a regular file at "+dest, fmt.Sprintf("it is a symbolic link to %q. Set dest to the real path, "+
		`or remove the link in an earlier exec step that is guarded by "test -L"`, target))
}
