package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
)

// Refs returns every ref that names an object, and HEAD if it leads to one.
func (r *Repository) Refs() (map[string]plumbing.Hash, error) {
	refs, links := map[string]plumbing.Hash{}, map[string]string{}
	// Loose refs come first: `git pack-refs` writes the packed copy before it removes them.
	err := fs.WalkDir(r.common.FS(), "refs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(name, ".lock") {
			err = r.readLooseRef(name, refs, links)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	packed, packedErr := readIfPresent(r.common, "packed-refs")
	if err := errors.Join(err, packedErr, r.readRefIfLoose("HEAD", refs, links)); err != nil {
		return nil, fmt.Errorf("cannot read refs: %w", err)
	}
	for line := range strings.Lines(string(packed)) {
		hash, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, loose := refs[name]; !loose && links[name] == "" && plumbing.IsHash(hash) {
			refs[name] = plumbing.NewHash(hash)
		}
	}
	followLinks(refs, links)
	return refs, nil
}

// namedRefs is Refs for a few full names, and those that they lead to.
func (r *Repository) namedRefs(names []string) (map[string]plumbing.Hash, error) {
	refs, links, seen := map[string]plumbing.Hash{}, map[string]string{}, map[string]bool{}
	for _, name := range names {
		for ; !seen[name] && (name == "HEAD" || strings.HasPrefix(name, "refs/")); name = links[name] {
			seen[name] = true
			if err := r.readRefIfLoose(name, refs, links); err != nil {
				return nil, fmt.Errorf("cannot read refs: %w", err)
			}
		}
	}
	var packed []byte
	for name := range seen {
		if _, loose := refs[name]; loose || links[name] != "" {
			continue
		}
		if packed == nil {
			var err error
			if packed, err = readIfPresent(r.common, "packed-refs"); err != nil {
				return nil, fmt.Errorf("cannot read refs: %w", err)
			}
		}
		if end := bytes.Index(packed, []byte(" "+name+"\n")); end >= hashDigits && plumbing.IsHash(string(packed[end-hashDigits:end])) {
			refs[name] = plumbing.NewHash(string(packed[end-hashDigits : end]))
		}
	}
	followLinks(refs, links)
	return refs, nil
}

func (r *Repository) readRefIfLoose(name string, refs map[string]plumbing.Hash, links map[string]string) error {
	if name == "HEAD" {
		branch, detached, err := r.Head()
		if branch != "" {
			links[name] = branch
		} else if !detached.IsZero() {
			refs[name] = detached
		}
		return err
	}
	info, err := r.common.Lstat(name)
	if err == nil && info.Mode().IsRegular() {
		err = r.readLooseRef(name, refs, links)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// followLinks adds to refs the symbolic ones that lead to an object.
func followLinks(refs map[string]plumbing.Hash, links map[string]string) {
	const maxHops = 5 // as in git
	for name, target := range links {
		for hop := 1; hop < maxHops && links[target] != ""; hop++ {
			target = links[target]
		}
		if hash, ok := refs[target]; ok {
			refs[name] = hash
		}
	}
}

func (r *Repository) readLooseRef(name string, refs map[string]plumbing.Hash, links map[string]string) error {
	data, err := r.common.ReadFile(name)
	if err != nil {
		return err
	}
	if text := strings.TrimSpace(string(data)); plumbing.IsHash(text) {
		refs[name] = plumbing.NewHash(text)
	} else if target, ok := strings.CutPrefix(text, "ref:"); ok {
		links[name] = strings.TrimSpace(target)
	} else {
		// Passing over it could bring an older, packed value back to life.
		return fmt.Errorf("%s is damaged; `git fsck` tells more", name)
	}
	return nil
}

// Head returns the full name of the current branch, or else the commit.
func (r *Repository) Head() (branch string, detached plumbing.Hash, err error) {
	data, err := r.own.ReadFile("HEAD")
	if err != nil {
		return "", plumbing.ZeroHash, err
	}
	text := strings.TrimSpace(string(data))
	if name, ok := strings.CutPrefix(text, "ref:"); ok {
		return strings.TrimSpace(name), plumbing.ZeroHash, nil
	}
	if !plumbing.IsHash(text) {
		return "", plumbing.ZeroHash, errors.New("HEAD is damaged")
	}
	return "", plumbing.NewHash(text), nil
}

// SetHead moves branch to commit and makes it current. With "" it detaches.
func (r *Repository) SetHead(branch string, commit plumbing.Hash) error {
	if branch == "" {
		return ReplaceFile(r.own, "HEAD", []byte(commit.String()+"\n"))
	}
	if err := r.SetRef(branch, commit); err != nil {
		return err
	}
	return ReplaceFile(r.own, "HEAD", []byte("ref: "+branch+"\n"))
}

// SetRef writes a ref atomically.
func (r *Repository) SetRef(name string, hash plumbing.Hash) error {
	if err := CheckRef(name); err != nil {
		return err
	}
	if info, err := r.common.Lstat(name); err == nil && info.IsDir() {
		_ = r.common.Remove(name) // if it is not empty, the write says so
	}
	return ReplaceFile(r.common, name, []byte(hash.String()+"\n"))
}

// RemoveRef removes a ref, packed or loose, with its log.
func (r *Repository) RemoveRef(name string) error {
	packed, err := readIfPresent(r.common, "packed-refs")
	if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(string(packed)))
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, " "+name+"\n") }); at >= 0 {
		end := at + 1
		if end < len(lines) && strings.HasPrefix(lines[end], "^") {
			end++
		}
		if err := ReplaceFile(r.common, "packed-refs", []byte(strings.Join(slices.Delete(lines, at, end), ""))); err != nil {
			return err
		}
	}
	for _, file := range []string{"logs/" + name, name} {
		if err := r.common.RemoveAll(file); err != nil {
			return err
		}
		for dir := path.Dir(file); strings.Count(dir, "/") > 1 && r.common.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	return nil
}

// Shallows returns the commits whose parents were left out.
func (r *Repository) Shallows() ([]plumbing.Hash, error) {
	data, err := readIfPresent(r.common, "shallow")
	var commits []plumbing.Hash
	for text := range strings.FieldsSeq(string(data)) {
		commits = append(commits, plumbing.NewHash(text))
	}
	return commits, err
}

func (r *Repository) changeShallows(add, remove []plumbing.Hash) error {
	if len(add)+len(remove) == 0 {
		return nil
	}
	commits, err := r.Shallows()
	if err != nil {
		return err
	}
	commits = append(commits, add...)
	plumbing.HashesSort(commits)
	var text []byte
	for _, commit := range slices.Compact(commits) {
		if !slices.Contains(remove, commit) {
			text = fmt.Appendln(text, commit)
		}
	}
	if len(text) == 0 {
		return r.common.RemoveAll("shallow")
	}
	return ReplaceFile(r.common, "shallow", text)
}
