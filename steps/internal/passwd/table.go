// Package passwd looks up the host's users and groups for the kinds that name
// an owner. It only reads.
package passwd

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A User is an account.
type User struct {
	Name                 string
	UID, GID             int
	Comment, Home, Shell string
	// Local is false for an account that comes from a directory service.
	Local bool
}

// A Group is a group, with the users that have it as a supplementary one.
type Group struct {
	Name    string
	GID     int
	Members []string
	Local   bool
}

// A Table holds /etc/passwd and /etc/group, read once.
type Table struct {
	host *step.Host
	// These hold each entry under its name and its number, and nil for what is
	// known to be missing.
	users  map[string]*User
	groups map[string]*Group
	// memberships holds each user's supplementary local groups.
	memberships map[string][]*Group
	local       []*User
}

// Load returns the host's table. It is good until the host next changes.
func Load(host *step.Host) (*Table, error) {
	return step.Table(host, func() (*Table, error) {
		users, err := os.ReadFile("/etc/passwd")
		if err != nil {
			return nil, fmt.Errorf("cannot read the accounts: %w", err)
		}
		groups, err := os.ReadFile("/etc/group")
		if err != nil {
			return nil, fmt.Errorf("cannot read the groups: %w", err)
		}
		return parse(host, string(users), string(groups)), nil
	})
}

func parse(host *step.Host, users, groups string) *Table {
	t := &Table{host: host, users: map[string]*User{}, groups: map[string]*Group{}, memberships: map[string][]*Group{}}
	for line := range strings.Lines(users) {
		if user := parseUser(line); user != nil {
			user.Local = true
			t.local = append(t.local, user)
			keepFirst(t.users, user, user.Name, strconv.Itoa(user.UID))
		}
	}
	for line := range strings.Lines(groups) {
		if group := parseGroup(line); group != nil {
			group.Local = true
			keepFirst(t.groups, group, group.Name, strconv.Itoa(group.GID))
			for _, member := range group.Members {
				t.memberships[member] = append(t.memberships[member], group)
			}
		}
	}
	return t
}

// keepFirst lets the first of two entries win, as the C library does.
func keepFirst[T User | Group](entries map[string]*T, entry *T, name, number string) {
	if entries[number] == nil {
		entries[number] = entry
	}
	// A name of digits must not pass for another account's number.
	if entries[name] == nil && strings.Trim(name, "0123456789") != "" {
		entries[name] = entry
	}
}

func parseUser(line string) *User {
	fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
	if len(fields) != 7 || !isName(fields[0]) {
		return nil
	}
	uid, isUID := Number(fields[2])
	gid, isGID := Number(fields[3])
	if !isUID || !isGID {
		return nil
	}
	return &User{Name: fields[0], UID: uid, GID: gid, Comment: fields[4], Home: fields[5], Shell: fields[6]}
}

func parseGroup(line string) *Group {
	fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
	if len(fields) != 4 || !isName(fields[0]) {
		return nil
	}
	gid, ok := Number(fields[2])
	if !ok {
		return nil
	}
	return &Group{Name: fields[0], GID: gid, Members: strings.FieldsFunc(fields[3], func(r rune) bool { return r == ',' })}
}

// isName tells an entry from a comment and from the markers of NIS.
func isName(name string) bool { return name != "" && !strings.ContainsAny(name[:1], "#+-") }

// Number reads text as a uid or gid, if it is one.
func Number(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return int(id), err == nil && id != 1<<32-1 // chown takes that one as "leave it"
}

// LocalUsers returns every user in /etc/passwd, also those that share a uid.
func (t *Table) LocalUsers() []*User { return t.local }

// Memberships returns the local groups that list the user as a member.
func (t *Table) Memberships(user string) []*Group { return t.memberships[user] }

// UserName returns the name to show for a uid. It starts no process.
func (t *Table) UserName(uid int) string {
	if user := t.users[strconv.Itoa(uid)]; user != nil {
		return user.Name
	}
	return strconv.Itoa(uid)
}

// GroupName returns the name to show for a gid. It starts no process.
func (t *Table) GroupName(gid int) string {
	if group := t.groups[strconv.Itoa(gid)]; group != nil {
		return group.Name
	}
	return strconv.Itoa(gid)
}
