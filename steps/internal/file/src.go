package file

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const programPerms = 0o755

// A srcEntry is a file, link or folder in a tree that is to be mirrored.
type srcEntry struct {
	name  string
	kind  fs.FileMode // as hostfs.Info.Type
	perms uint32
	// ref is a file's content, target a link's, and entries a folder's.
	ref     content.Ref
	target  string
	entries []srcEntry
}

// listSrc lists the whole tree or fails. With a partial list, a purge would remove the rest.
func listSrc(ctx context.Context, host *step.Host, src content.Ref) ([]srcEntry, error) {
	switch info, err := host.Content.Stat(ctx, src); {
	case err != nil:
		return nil, srcError(src, err)
	case !info.IsDir:
		return nil, fmt.Errorf("cannot mirror %s: it is not a folder; use a file step, or an archive step to unpack it", src)
	case src.Origin == content.Repo:
		return repoSrc(host.Content.Repo).list(src.Path)
	case src.Origin == content.Host:
		return hostSrc(host.FS).list(src.Path)
	}
	return listRemote(ctx, host, src)
}

// gitPerms keeps all that git knows of a mode: whether it is a program's.
func gitPerms(mode fs.FileMode) uint32 {
	if mode.IsDir() || mode&0o100 != 0 {
		return programPerms
	}
	return newFilePerms
}

// A localSrc is a tree that can be walked: the repository's, or the host's.
type localSrc struct {
	readDir  func(folder string) (names []string, err error)
	describe func(name string) (srcEntry, error)
	readLink func(name string) (string, error)
}

func repoSrc(repo fs.FS) localSrc {
	return localSrc{
		readDir: func(folder string) (names []string, err error) {
			found, err := fs.ReadDir(repo, folder)
			for _, each := range found {
				names = append(names, each.Name())
			}
			return names, err
		},
		describe: func(name string) (srcEntry, error) {
			info, err := fs.Lstat(repo, name)
			if err != nil {
				return srcEntry{}, err
			}
			return srcEntry{kind: info.Mode().Type(), perms: gitPerms(info.Mode()), ref: content.Ref{Origin: content.Repo, Path: name}}, nil
		},
		readLink: func(name string) (string, error) { return fs.ReadLink(repo, name) },
	}
}

// hostSrc never makes a copy more readable than its original.
func hostSrc(files *hostfs.FS) localSrc {
	return localSrc{
		readDir: files.ReadDir,
		describe: func(name string) (srcEntry, error) {
			info, err := files.Lstat(name)
			if err != nil {
				return srcEntry{}, err
			}
			return srcEntry{kind: info.Type, perms: info.Perms&programPerms | secretPerms, ref: content.Ref{Origin: content.Host, Path: name}}, nil
		},
		readLink: files.ReadTrustedLink,
	}
}

func (s localSrc) list(folder string) ([]srcEntry, error) {
	names, err := s.readDir(folder)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, hostfs.IsAside)
	entries := make([]srcEntry, len(names))
	for i, base := range names {
		name := path.Join(folder, base)
		e, err := s.describe(name)
		if err != nil {
			return nil, err
		}
		switch e.name = base; e.kind {
		case 0:
		case fs.ModeDir:
			e.entries, err = s.list(name)
		case fs.ModeSymlink:
			e.target, err = s.readLink(name)
		default:
			err = fmt.Errorf("cannot mirror %s: it is a device, socket or pipe; take it out of src", name)
		}
		if err != nil {
			return nil, err
		}
		entries[i] = e
	}
	return entries, nil
}

// listRemote builds the tree from the files that a resolver lists.
func listRemote(ctx context.Context, host *step.Host, src content.Ref) ([]srcEntry, error) {
	refs, err := host.Content.Glob(ctx, content.Ref{Origin: src.Origin, Path: path.Join(src.Path, "**")})
	if err != nil {
		return nil, err
	}
	if len(refs) == 0 {
		return nil, fmt.Errorf("cannot mirror %s: it lists no files", src)
	}
	var entries []srcEntry
	for _, ref := range refs {
		name, below := strings.CutPrefix(ref.Path, src.Path+"/")
		if !below && src.Path != "." {
			return nil, fmt.Errorf("cannot mirror %s: its name reads as a pattern; rename it", src)
		}
		perms, err := remotePerms(ctx, host, ref)
		if err != nil {
			return nil, err
		}
		entries = insert(entries, name, srcEntry{perms: perms, ref: ref})
	}
	return entries, sortEntries(src, entries)
}

// insert adds file to the tree at name. Names come sorted, so its folder is the last entry or new.
func insert(entries []srcEntry, name string, file srcEntry) []srcEntry {
	first, rest, deeper := strings.Cut(name, "/")
	if !deeper {
		file.name = name
		return append(entries, file)
	}
	if last := len(entries) - 1; last < 0 || entries[last].name != first || entries[last].kind != fs.ModeDir {
		entries = append(entries, srcEntry{name: first, kind: fs.ModeDir, perms: programPerms})
	}
	folder := &entries[len(entries)-1]
	folder.entries = insert(folder.entries, rest, file)
	return entries
}

// sortEntries also refuses a bucket that has both "a" and "a/b", which no folder can hold.
func sortEntries(src content.Ref, entries []srcEntry) error {
	slices.SortFunc(entries, func(a, b srcEntry) int { return cmp.Compare(a.name, b.name) })
	for i, e := range entries {
		if i > 0 && entries[i-1].name == e.name {
			return fmt.Errorf("cannot mirror %s: %q is both a file and a folder in it; rename one", src, e.name)
		}
		if err := sortEntries(src, e.entries); err != nil {
			return err
		}
	}
	return nil
}

// remotePerms asks the open file: one from git has its mode, a download is plain.
func remotePerms(ctx context.Context, host *step.Host, ref content.Ref) (uint32, error) {
	source, err := host.Content.Open(ctx, ref)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	file, ok := source.(fs.File)
	if !ok {
		return newFilePerms, nil
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return gitPerms(info.Mode()), nil
}
