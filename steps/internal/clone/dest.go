package clone

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

// openDest returns a handle that stays on the folder, and that no link can lead
// out of. It was reached through no link that another user could have planted.
func openDest(host *hostfs.FS, path string) (*os.Root, error) {
	trusted, err := host.OpenDir(path)
	if err != nil {
		return nil, err
	}
	defer trusted.Close()
	// A Root can only be opened by name, so it is proved to be the same folder.
	dir, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	want, wantErr := trusted.Stat()
	got, gotErr := dir.Stat(".")
	if wantErr != nil || gotErr != nil || !os.SameFile(want, got) {
		_ = dir.Close()
		return nil, errors.Join(errors.New("the folder was replaced while it was being opened"), wantErr, gotErr)
	}
	return dir, nil
}

// prepareDest does what the clone's owner could not. In a folder of the user's
// own it does nothing, so that the parents made there are the user's too.
func prepareDest(host *hostfs.FS, path string, owner *proc.User) error {
	if owner == nil {
		return host.MkdirAll(path, hostfs.Meta{})
	}
	for nearest := path; ; nearest = filepath.Dir(nearest) {
		info, err := host.Stat(nearest)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || info.UID == owner.UID:
			return err
		case nearest == path:
			return handOverEmpty(host, path, owner)
		default:
			return host.MkdirAll(path, hostfs.Meta{UID: &owner.UID, GID: &owner.GID})
		}
	}
}

// handOverEmpty gives the user an empty folder of ours.
func handOverEmpty(host *hostfs.FS, path string, owner *proc.User) error {
	dir, err := openDest(host, path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := checkOwner(dir); err != nil {
		return err
	}
	if !isEmpty(dir) {
		return errNotClone
	}
	return dir.Chown(".", owner.UID, owner.GID)
}

var errNotClone = errors.New("the folder is not empty and is not a git clone; move it away, or choose another dest")

// isEmpty reports whether dir holds nothing but what a new file system or a
// killed first run leaves.
func isEmpty(dir *os.Root) bool {
	folder, err := dir.Open(".")
	if err != nil {
		return false
	}
	defer folder.Close()
	for {
		names, err := folder.Readdirnames(1)
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		if names[0] != "lost+found" && !gitrepo.IsTempName(names[0]) {
			return false
		}
	}
}

// checkOwner refuses a folder whose content someone else controls.
func checkOwner(dir *os.Root) error {
	info, err := dir.Stat(".")
	if err != nil {
		return err
	}
	stat := statOf(info)
	if int(stat.Uid) == os.Geteuid() {
		return nil
	}
	owner := userName(int(stat.Uid))
	return fmt.Errorf("%s belongs to %s, not to %s; set user = %q, or change its owner with chown -R", dir.Name(), owner, userName(os.Geteuid()), owner)
}

func userName(uid int) string {
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username
	}
	return strconv.Itoa(uid)
}
