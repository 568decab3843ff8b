package account

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// A removed user's files belong to a number, which useradd gives to the next
// user. So the home and the mailbox are closed: root becomes their owner, and no
// one else has any right. What is inside the home is left as it is.

// A closedPath is the memo entry of a closed path: whose it was, and how to open it again.
type closedPath struct {
	User string `json:"user"`
	UID  int    `json:"uid"`
	GID  int    `json:"gid"`
	// Owner and Perms are what the path itself had.
	Owner int    `json:"owner"`
	Perms uint32 `json:"perms"`
}

func closedPathKey(name string) string { return "closed " + path.Clean(name) }

func mailbox(user string) string { return path.Join("/var/mail", user) }

// closeHomeAndMailbox only warns of what it cannot close, since nothing may keep the
// account alive.
func closeHomeAndMailbox(host *step.Host, memo step.Memo, user passwd.User, others []*passwd.User) {
	host.FS.InvalidateCache()
	for _, name := range []string{user.Home, mailbox(user.Name)} {
		if err := closePath(host, memo, name, user, others); err != nil {
			host.Warn(fmt.Sprintf("%s is left open to the next user with uid %d: %v", name, user.UID, err))
		}
	}
}

func closePath(host *step.Host, memo step.Memo, name string, user passwd.User, others []*passwd.User) error {
	if isNoHome(name) || !path.IsAbs(name) {
		return nil
	}
	name = path.Clean(name)
	have, err := host.FS.Stat(name)
	switch {
	case hostfs.IsAbsent(err):
		return nil
	case err != nil:
		return err
	case have.UID != user.UID && (have.UID != 0 || name != path.Join(homes, user.Name)):
		return nil // root's /home/NAME is a chroot, with the user's folders inside
	}
	for _, other := range others {
		if sameFolder(host, other.Home, name) || hostfs.Within(path.Clean(other.Home), name) {
			if have.UID == 0 {
				return nil
			}
			return fmt.Errorf("%s has a home there too", other.Name)
		}
	}
	// A removal that was killed may have begun to close it.
	if earlier, noted := readClosedPath(memo, name); !noted || earlier.User != user.Name {
		note, _ := json.Marshal(closedPath{user.Name, user.UID, user.GID, have.UID, have.Perms}) // it holds only text and numbers
		if err := memo.Set(closedPathKey(name), string(note)); err != nil {
			return err
		}
	}
	// The group stays, which keeps orphanedHomeIDs from handing its number out.
	return host.FS.SetMeta(name, hostfs.Meta{UID: new(0), Perms: new(have.Perms & privateDirPerms)})
}

func readClosedPath(memo step.Memo, name string) (c closedPath, noted bool) {
	note := memo.Get(closedPathKey(name))
	return c, note != "" && json.Unmarshal([]byte(note), &c) == nil
}

// findClosed returns the entry of a path that is still closed, or that a killed
// run had begun to close or to open for owner. One that someone has given away is not.
func findClosed(host *step.Host, memo step.Memo, name string, owner passwd.User) (closedPath, bool) {
	c, noted := readClosedPath(memo, name)
	if !noted {
		return c, false
	}
	have, err := host.FS.Stat(name)
	return c, err == nil && (have.UID == 0 || have.UID == owner.UID && c.User == owner.Name)
}

// planReopening gives a closed home back to the user who left it, or to one who
// is declared with both that home and that uid, which is how an account is renamed.
func (c *userCheck) planReopening(p *plan, owner passwd.User) (reopens bool, err error) {
	was, closed := findClosed(p.host, c.memo, owner.Home, owner)
	switch {
	case !closed:
		if _, noted := readClosedPath(c.memo, owner.Home); noted {
			p.addAction(func(context.Context) error { return c.memo.Set(closedPathKey(owner.Home), "") })
		}
		return false, nil
	case was.User != owner.Name && (c.want.UID == nil || *c.want.UID != was.UID):
		return false, fmt.Errorf("cannot give %s the home %s: it holds the files of %s, who was removed; move it away, or set uid = %d to take them over",
			owner.Name, owner.Home, was.User, was.UID)
	}
	p.addDiff("home", "closed", "open")
	p.addAction(func(context.Context) error { return was.reopen(p.host, c.memo, owner.Home, owner) })
	return true, nil
}

func (c *userCheck) planMailbox(p *plan, owner passwd.User) {
	if was, closed := findClosed(p.host, c.memo, mailbox(owner.Name), owner); closed {
		p.addAction(func(context.Context) error { return was.reopen(p.host, c.memo, mailbox(owner.Name), owner) })
	}
}

// reopen gives the user all that had the old numbers, while no one else can
// enter, and only then opens the path itself.
func (c closedPath) reopen(host *step.Host, memo step.Memo, name string, owner passwd.User) error {
	have, err := host.FS.Stat(name)
	if err == nil && have.Type == fs.ModeDir && (c.UID != owner.UID || c.GID != owner.GID) {
		err = c.chownTree(host, name, owner)
	}
	if err != nil {
		return fmt.Errorf("cannot give %s back to %s: %w", name, owner.Name, err)
	}
	meta := hostfs.Meta{Perms: &c.Perms}
	if c.Owner != 0 {
		meta.UID = &owner.UID
	}
	if have.GID == c.GID {
		meta.GID = &owner.GID
	}
	if err := host.FS.SetMeta(name, meta); err != nil {
		return err
	}
	return memo.Set(closedPathKey(name), "")
}

// chownTree follows no link, and leaves out the folder itself.
func (c closedPath) chownTree(host *step.Host, folder string, owner passwd.User) error {
	resolved, err := host.FS.RealPath(folder)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return err
	}
	defer root.Close()
	return c.chownEntries(root, owner)
}

func (c closedPath) chownEntries(folder *os.Root, owner passwd.User) error {
	entries, err := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		err = errors.Join(err, c.chownEntry(folder, entry.Name(), owner))
	}
	return err
}

func (c closedPath) chownEntry(folder *os.Root, name string, owner passwd.User) error {
	info, err := folder.Lstat(name)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) == c.UID {
		gid := -1
		if int(stat.Gid) == c.GID {
			gid = owner.GID
		}
		err = folder.Lchown(name, owner.UID, gid)
	}
	if err != nil || !info.IsDir() {
		return err
	}
	inner, err := folder.OpenRoot(name)
	if err != nil {
		return err
	}
	defer inner.Close()
	return c.chownEntries(inner, owner)
}
