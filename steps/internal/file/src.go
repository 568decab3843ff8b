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
	"github.com/hpt-agent/hpt-agent/internal/statcache"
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
	// version is that of the file which holds ref's content.
	version statcache.Version
}

// srcListings is the host's table of them, so that two mirrors of one src list it once.
type srcListings map[content.Ref][]srcEntry

// listSrc returns entries that must not be changed.
func listSrc(ctx context.Context, host *step.Host, src content.Ref) ([]srcEntry, error) {
	listings, _ := step.Table(host, func() (*srcListings, error) { return &srcListings{}, nil }) // which cannot fail
	if entries, listed := (*listings)[src]; listed {
		return entries, nil
	}
	entries, err := readSrc(ctx, host, src)
	if err == nil {
		(*listings)[src] = entries
	}
	return entries, err
}

// readSrc lists the whole tree or fails. With a partial list, a purge would remove the rest.
func readSrc(ctx context.Context, host *step.Host, src content.Ref) ([]srcEntry, error) {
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
	// readDir leaves out the entries' targets, and what is in them.
	readDir  func(folder string) ([]srcEntry, error)
	readLink func(name string) (string, error)
}

func repoSrc(repo fs.FS) localSrc {
	readDir := func(folder string) ([]srcEntry, error) {
		found, err := fs.ReadDir(repo, folder)
		entries := make([]srcEntry, len(found))
		for i, each := range found {
			info, err := each.Info()
			if err != nil {
				return nil, err
			}
			entries[i] = srcEntry{
				name: each.Name(), kind: info.Mode().Type(), perms: gitPerms(info.Mode()),
				ref: content.Ref{Origin: content.Repo, Path: path.Join(folder, each.Name())}, version: statcache.VersionOfInfo(info),
			}
		}
		return entries, err
	}
	return localSrc{readDir: readDir, readLink: func(name string) (string, error) { return fs.ReadLink(repo, name) }}
}

// hostSrc never makes a copy more readable than its original.
func hostSrc(files *hostfs.FS) localSrc {
	readDir := func(folder string) ([]srcEntry, error) {
		names, err := files.ReadDir(folder)
		entries := make([]srcEntry, len(names))
		for i, base := range names {
			name := path.Join(folder, base)
			found, err := files.Find(name)
			if err != nil {
				return nil, err
			}
			entries[i] = srcEntry{
				name: base, kind: found.Type, perms: found.Perms&programPerms | secretPerms,
				ref: content.Ref{Origin: content.Host, Path: name}, version: found.Version,
			}
		}
		return entries, err
	}
	return localSrc{readDir: readDir, readLink: files.ReadTrustedLink}
}

func (s localSrc) list(folder string) ([]srcEntry, error) {
	entries, err := s.readDir(folder)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e srcEntry) bool { return hostfs.IsAside(e.name) })
	for i := range entries {
		switch e := &entries[i]; e.kind {
		case 0:
		case fs.ModeDir:
			e.entries, err = s.list(e.ref.Path)
		case fs.ModeSymlink:
			e.target, err = s.readLink(e.ref.Path)
		default:
			err = fmt.Errorf("cannot mirror %s: it is a device, socket or pipe; take it out of src", e.ref.Path)
		}
		if err != nil {
			return nil, err
		}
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
		file, err := describeRemote(ctx, host, ref)
		if err != nil {
			return nil, err
		}
		entries = insert(entries, name, file)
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

// describeRemote asks the open file: one from git has its mode, a download is plain.
func describeRemote(ctx context.Context, host *step.Host, ref content.Ref) (srcEntry, error) {
	source, err := host.Content.Open(ctx, ref)
	if err != nil {
		return srcEntry{}, err
	}
	defer source.Close()
	file, ok := source.(fs.File)
	if !ok {
		return srcEntry{perms: newFilePerms, ref: ref}, nil
	}
	info, err := file.Stat()
	if err != nil {
		return srcEntry{}, err
	}
	return srcEntry{perms: gitPerms(info.Mode()), ref: ref, version: statcache.VersionOfInfo(info)}, nil
}
