package archive

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

const (
	maxLinkHops = 40
	nobodyUID   = 65534
)

// mayLeadOutside reports whether a link at name could lead out of dest. A ".." after
// another part climbs from wherever that part leads, so it is safe only at the start.
func mayLeadOutside(name, target string) bool {
	depth, descended := strings.Count(name, "/"), false
	for part := range strings.SplitSeq(target, "/") {
		switch {
		case path.IsAbs(target), part == ".." && (descended || depth == 0):
			return true
		case part == "..":
			depth--
		case part != "" && part != ".":
			descended = true
		}
	}
	return false
}

// symlink never gives root a link that may lead out of dest. Later steps follow root's
// links, so the archive could otherwise redirect their reads and writes.
func (b *builder) symlink(name, target string) error {
	if err := b.root.Symlink(target, name); err != nil {
		return err
	}
	sum := sha256.New()
	sum.Write([]byte(target))
	b.entries[name] = fingerprint{kind: fs.ModeSymlink, digest: shortHex(sum)}
	uid := b.uid
	if (uid == 0 || uid == sameID) && os.Geteuid() == 0 && mayLeadOutside(name, target) {
		uid = nobodyUID
	}
	return b.root.Lchown(name, uid, b.gid)
}

// hardLink makes name another name for an earlier entry, given as the archive writes it.
func (b *builder) hardLink(name, written string) error {
	_, original, err := b.placer.split(written)
	if err == nil {
		original, err = b.resolveParent(original, new(int))
	}
	earlier, found := b.entries[original]
	switch {
	case err == nil && !found && b.isSpecial[original]:
		b.specials.add(name)
		return nil
	case err != nil, !found, earlier.kind == fs.ModeDir:
		return fmt.Errorf("it is a hard link to %q, which is not a file or link that was unpacked before it", written)
	case original == name: // tar was given the file twice
		return nil
	}
	if err := b.makeRoom(name); err != nil {
		return err
	}
	if earlier.kind != fs.ModeSymlink {
		b.entries[name] = earlier
		return b.root.Link(original, name)
	}
	// A copy, since the same target may lead outside from another folder.
	target, err := b.root.Readlink(original)
	if err != nil {
		return err
	}
	return b.symlink(name, target)
}

// resolveParent returns name with no link in its parents. Like tar, it follows the
// archive's own links, but only those that stay inside.
func (b *builder) resolveParent(name string, hops *int) (string, error) {
	parent, base := path.Dir(name), path.Base(name)
	if parent == "." || b.entries[parent].kind == fs.ModeDir {
		return name, nil
	}
	parent, err := b.resolveParent(parent, hops)
	if err != nil || b.entries[parent].kind != fs.ModeSymlink {
		return path.Join(parent, base), err
	}
	target, err := b.root.Readlink(parent)
	if err != nil {
		return "", err
	}
	if *hops++; *hops > maxLinkHops || mayLeadOutside(parent, target) {
		return "", fmt.Errorf("it would be written through the link %q, which loops or may lead outside", parent)
	}
	return b.resolveParent(path.Join(path.Dir(parent), target, base), hops)
}
