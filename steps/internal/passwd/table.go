// Package passwd looks up the host's users and groups for the kinds that name
// an owner. It only reads.
package passwd

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A User is an account. Tables share it, so it must not be changed.
type User struct {
	Name                 string
	UID, GID             int
	Comment, Home, Shell string
	// Password is "x" if the hash is in /etc/shadow.
	Password string
	// Local is false for an account that comes from a directory service.
	Local bool
}

// A Group is a group, with the users that have it as a supplementary one.
// Tables share it, so it must not be changed.
type Group struct {
	Name    string
	GID     int
	Members []string
	Local   bool
}

// A Table holds /etc/passwd and /etc/group, read once, and what other sources
// have said since.
type Table struct {
	host *step.Host
	*files
	// These hold nil for what is known to be missing.
	otherUsers  map[string]*User
	otherGroups map[string]*Group
	// sources is nil until something is not in the files.
	sources sources
}

// lastFiles saves parsing the same text again. Every change of the host makes
// the next step look at both files, and few changes touch them.
var lastFiles atomic.Pointer[files]

// Load returns the host's table. It is good until the host next changes.
func Load(host *step.Host) (*Table, error) {
	return step.Table(host, func() (*Table, error) {
		users, err := readText(host, "/etc/passwd")
		if err != nil {
			return nil, fmt.Errorf("cannot read the accounts: %w", err)
		}
		groups, err := readText(host, "/etc/group")
		if err != nil {
			return nil, fmt.Errorf("cannot read the groups: %w", err)
		}
		if last := lastFiles.Load(); last != nil && last.userText == users && last.groupText == groups {
			return newTable(host, last), nil
		}
		table := parse(host, users, groups)
		lastFiles.Store(table.files)
		return table, nil
	})
}

// readText follows any link, as the C library does.
func readText(host *step.Host, name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return host.FS.StatCache.Sheet("accounts").Derive(name, file, func() (string, error) {
		text, err := io.ReadAll(file)
		return string(text), err
	})
}

func parse(host *step.Host, users, groups string) *Table {
	return newTable(host, parseFiles(users, groups))
}

func newTable(host *step.Host, local *files) *Table {
	return &Table{host: host, files: local, otherUsers: map[string]*User{}, otherGroups: map[string]*Group{}}
}

// LocalUsers returns every user in /etc/passwd, also those that share a uid.
func (t *Table) LocalUsers() []*User { return t.local }

// Memberships returns the local groups that list the user as a member.
func (t *Table) Memberships(user string) []*Group { return t.memberships[user] }

// UserName returns the name to show for a uid. It starts no process.
func (t *Table) UserName(uid int) string {
	number := strconv.Itoa(uid)
	if user := t.users[number]; user != nil {
		return user.Name
	}
	return number
}

// GroupName returns the name to show for a gid. It starts no process.
func (t *Table) GroupName(gid int) string {
	number := strconv.Itoa(gid)
	if group := t.groups[number]; group != nil {
		return group.Name
	}
	return number
}
