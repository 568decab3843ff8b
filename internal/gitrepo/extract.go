package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// repoVariable is how a command finds the tree. From there it can climb out of Cache.Folder.
const repoVariable = "HPT_REPO"

// An extraction writes a commit's files into a draft.
type extraction struct {
	repo  *Repository
	draft *Draft
	donor donor
}

func (c Cache) extract(ctx context.Context, repo *Repository, commit plumbing.Hash, from donor) (*Tree, error) {
	entries, err := repo.Entries(commit)
	if err != nil {
		return nil, err
	}
	return c.Build(commit.String(), func(draft *Draft) error {
		x := extraction{repo: repo, draft: draft, donor: from}
		if c.folder() == "." {
			_, err := x.add(ctx, entries)
			return err
		}
		return x.addFolder(ctx, entries, c.folder())
	})
}

// addFolder leaves out what is outside folder, unless a command may look for it.
func (x extraction) addFolder(ctx context.Context, entries []Entry, folder string) error {
	part, err := selectFolder(x.repo, entries, folder)
	if err != nil {
		return err
	}
	for name := range part.passed {
		if err := x.draft.AddFolder(name); err != nil {
			return err
		}
	}
	inside, outside := part.split()
	written, err := x.add(ctx, inside)
	if err != nil {
		return err
	}
	unread := inside
	if x.donor.manifest.Partial {
		unread = written // none of its files names the variable
	}
	x.draft.manifest.Folder = folder
	if x.draft.manifest.Partial = !slices.ContainsFunc(unread, x.mayNameRepo); !x.draft.manifest.Partial {
		_, err = x.add(ctx, outside)
	}
	return err
}

// add returns the entries that the donor could not give.
func (x extraction) add(ctx context.Context, entries []Entry) (written []Entry, err error) {
	for _, entry := range entries {
		if err = ctx.Err(); err == nil && !x.donor.give(entry, x.draft) {
			written, err = append(written, entry), x.write(entry)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot extract %q: %w", entry.Path, err)
		}
	}
	return written, nil
}

func (x extraction) write(entry Entry) error {
	switch entry.Mode {
	case filemode.Submodule:
		x.draft.manifest.Absent[entry.Path] = "it is a git submodule, which is not fetched; commit its files, or declare it as [git.NAME]"
		return x.draft.AddFolder(entry.Path)
	case filemode.Symlink:
		target, err := x.repo.SmallBlob(entry.Hash)
		if err != nil {
			return err
		}
		return x.draft.AddLink(entry.Path, target)
	default:
		return x.repo.UseBlob(entry.Hash, func(content *io.SectionReader) error {
			return x.draft.AddFile(entry.Path, entry.Mode == filemode.Executable, content)
		})
	}
}

// mayNameRepo searches a file of the draft. One that cannot be read may.
func (x extraction) mayNameRepo(entry Entry) bool {
	if !entry.isFile() {
		return false
	}
	file, err := x.draft.root.Open(entry.Path)
	if err != nil {
		return true
	}
	defer file.Close()
	var window [16 << 10]byte
	for offset := int64(0); ; offset += int64(len(window) - len(repoVariable)) {
		n, err := file.ReadAt(window[:], offset)
		if found := bytes.Contains(window[:n], []byte(repoVariable)); found || err != nil {
			return found || !errors.Is(err, io.EOF)
		}
	}
}

func (e Entry) isFile() bool { return e.Mode != filemode.Submodule && e.Mode != filemode.Symlink }
