package step

import (
	"errors"
	"io"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// WriteOptions say how WriteFile and EditFile write.
type WriteOptions struct {
	// Meta is the wanted mode and owner. What it leaves unset, a file that exists keeps.
	// A new file is 644 or as a default ACL says, and 600 if it is Secret.
	hostfs.Meta
	// Secret says that the content holds one, so that no later plan shows it.
	Secret bool
	// Validate, if set, must accept a staged copy of the new content first.
	Validate func(staged string) error
	// NoRollback keeps the file out of the journal, for a kind whose Revert takes the edit back.
	NoRollback bool
}

// WriteFile is the safe way for an Apply to give a file its whole content. It makes
// missing parents, validates a staged copy, journals and backs up the old file, and
// replaces that in one step. A failure that changed nothing is an ErrUntouched.
func (h *Host) WriteFile(dest string, content io.Reader, options WriteOptions) error {
	return h.withParents(dest, func() error { return h.FS.Replace(dest, content, h.changeOptions(dest, options)) })
}

// Symlink is WriteFile for a symbolic link.
func (h *Host) Symlink(dest, target string) error {
	return h.withParents(dest, func() error { return h.FS.ReplaceWithLink(dest, target, h.changeOptions(dest, WriteOptions{})) })
}

// Mkdir makes a folder and its missing parents, and journals that.
func (h *Host) Mkdir(dest string, meta hostfs.Meta) error {
	return h.withParents(dest, func() error {
		if err := h.FS.JournalMissing(dest); err != nil {
			return err
		}
		return h.FS.MkdirAll(dest, meta)
	})
}

// Remove journals, backs up and removes a file, a link or an empty folder.
func (h *Host) Remove(dest string) error {
	return Atomic(h.FS.Delete(dest, hostfs.ChangeOptions{Warn: h.Warn}))
}

// SetMeta journals and changes the mode and owner of a file or folder that was found as
// have. A mode can decide how the agent reads one of its own files, so one that Vet
// refuses is taken back.
func (h *Host) SetMeta(dest string, have hostfs.Info, meta hostfs.Meta) error {
	if err := h.FS.JournalMeta(dest); err != nil {
		return Untouched(err)
	}
	if err := h.FS.SetMeta(dest, meta); err != nil || h.Vet == nil || have.Type != 0 {
		return err
	}
	refusal := h.Vet(dest, dest)
	if refusal == nil {
		return nil
	}
	if err := h.FS.SetMeta(dest, hostfs.Meta{Perms: &have.Perms, UID: &have.UID, GID: &have.GID}); err != nil {
		return errors.Join(refusal, err)
	}
	return Untouched(refusal)
}

func (h *Host) withParents(dest string, create func() error) error {
	if err := h.FS.JournalMissing(path.Dir(dest)); err != nil {
		return Untouched(err)
	}
	return Atomic(h.FS.WithParents(dest, create))
}

func (h *Host) changeOptions(dest string, options WriteOptions) hostfs.ChangeOptions {
	write := hostfs.WriteOptions{Meta: options.Meta, NewPerms: h.FS.NewPerms(dest, hostfs.AnyFile)}
	if options.Secret {
		write.NewPerms = 0o600
	}
	write.Validate = func(staged string) error {
		if h.Vet != nil {
			if err := h.Vet(dest, staged); err != nil {
				return err
			}
		}
		if options.Validate == nil {
			return nil
		}
		return options.Validate(staged)
	}
	return hostfs.ChangeOptions{WriteOptions: write, Secret: options.Secret, Warn: h.Warn, NoRollback: options.NoRollback}
}

// Atomic takes the result of an all-or-nothing change by hostfs, and marks a
// failure that changed nothing as an ErrUntouched.
func Atomic(err error) error {
	if err == nil || errors.Is(err, hostfs.ErrUnfinished) {
		return err
	}
	return Untouched(err)
}
