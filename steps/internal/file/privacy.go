package file

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	newFilePerms = 0o644
	secretPerms  = 0o600

	ownerPerms = 0o700
	groupPerms = 0o070
	// othersPerms are the rights of everyone but the owner, and othersRead their right to read.
	othersPerms = 0o077
	othersRead  = 0o044
	worldRead   = 0o004
	readPerms   = 0o444
	execPerms   = 0o111
)

// A privacy is how secret the wanted content of a file is.
type privacy struct {
	// key says that it holds a private key, and known that it holds that or another secret.
	// secret is also true of content that not everyone can read where it comes from.
	key, known, secret bool
	// limit holds the rights that a new file may have when the config gives no mode.
	limit uint32
	// behindFolders is limit, less what the folders above a src on the host take away.
	behindFolders uint32
}

// privacy may read all of the content, so it is asked only for a file that is to be written.
func (f *File) privacy(ctx context.Context, host *step.Host, sensitive bool, meta hostfs.Meta) (privacy, error) {
	key, err := holdsKey(f.open(ctx, host))
	if err != nil {
		return privacy{}, err
	}
	known := key || sensitive || f.isSecret()
	p := privacy{key: key, known: known, secret: known, limit: ownerPerms | othersPerms}
	if p.secret {
		p.limit = ownerPerms
	}
	p.behindFolders = p.limit
	origin := f.Src
	if f.Template != nil {
		origin = &f.Template.Ref
	}
	if origin == nil || origin.Origin != content.Host {
		return p, nil
	}
	src, err := host.FS.Stat(origin.Path)
	if err != nil {
		return privacy{}, err
	}
	reachable, err := host.Content.StatReachable(origin.Path)
	if err != nil {
		return privacy{}, err
	}
	p.limit &= f.rightsOfCopy(host, src, meta)
	p.behindFolders &= f.rightsOfCopy(host, reachable, meta)
	p.known = p.known || host.FS.HoldsSecret(origin.Path)
	p.secret = p.known || reachable.Perms&worldRead == 0
	return p, nil
}

// rightsOfCopy returns the rights that a copy of src may have.
func (f *File) rightsOfCopy(host *step.Host, src hostfs.Info, meta hostfs.Meta) uint32 {
	if src.Perms&newFilePerms == newFilePerms {
		return ownerPerms | othersPerms // an ordinary file limits nothing that a default ACL grants
	}
	rights := src.Perms | ownerPerms&readPerms
	// The right was that of src's group, and does not pass to whichever the copy gets.
	if src.Perms&worldRead == 0 && meta.GID == nil && src.GID != defaultGroup(host, f.Dest) {
		rights &^= groupPerms
	}
	return rights
}

// isOpenToAll reports whether every user can reach what is at name, and has one of rights to it.
func isOpenToAll(host *step.Host, name string, rights uint32) bool {
	info, err := host.FS.StatReachable(name, nil)
	return err == nil && info.Perms&rights != 0
}

// exposure refuses to write private content over a file that everyone can read. Closing
// that file instead could lock out a program that needs it.
func exposure(dest string, have hostfs.Info, advice string) error {
	return fmt.Errorf("cannot write private content to %s: everyone can read it (mode %s); %s", dest, step.Perms(have.Perms).Short(), advice)
}

// defaultGroup returns the group that a new file at dest gets.
func defaultGroup(host *step.Host, dest string) int {
	for folder := path.Dir(dest); ; folder = path.Dir(folder) {
		info, err := host.FS.Stat(folder)
		switch {
		case err == nil && info.Perms&unix.S_ISGID != 0:
			return info.GID
		case err == nil, folder == "/":
			return os.Getegid()
		}
	}
}

// exposesKey reports whether writing would put a first private key in a file that everyone
// can read. A file that already holds one is not closed, since its readers may rely on that.
func (p privacy) exposesKey(host *step.Host, dest string, have hostfs.Info) bool {
	if !p.key || have.Perms&worldRead == 0 {
		return false
	}
	hadKey, _ := holdsKey(host.FS.Open(dest))
	return !hadKey
}

// holdsKey reads what was just opened.
func holdsKey(source io.ReadCloser, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	defer source.Close()
	return secret.ScanForPrivateKey(source)
}
