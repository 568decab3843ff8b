package account

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// grants are what a user step gives to an account. As JSON, they are its note.
type grants struct {
	Groups []string `json:"groups,omitempty"`
	// Files are those in ~/.ssh that the step sets whole.
	Files []string `json:"files,omitempty"`
	// Added is the fingerprint of a key that it adds to the user's own list.
	Added string `json:"added,omitempty"`
}

// Note returns what pruning is to take back.
func (u *User) Note(host *step.Host) string {
	text, _ := json.Marshal(u.grants(context.Background(), host)) // it holds only text
	return string(text)
}

// grants passes over a key that cannot be read, which fails a check anyway.
func (u *User) grants(ctx context.Context, host *step.Host) grants {
	g := grants{Groups: u.Groups}
	k, _ := u.loadKeys(ctx, host)
	if len(k.authorized) > 0 {
		g.Files = append(g.Files, authorizedFile)
	}
	if k.public != nil {
		g.Files, g.Added = append(g.Files, k.public.file+".pub"), ssh.FingerprintSHA256(k.public.key)
	}
	if k.private != nil {
		g.Files = append(g.Files, k.private.file)
	}
	return g
}

func pruneUser(orphan step.Orphan) step.Step {
	r := &userRemoval{name: orphan.Thing.Name, pruning: true, adopted: !orphan.Created}
	_ = json.Unmarshal([]byte(orphan.Note), &r.granted) // with no note, nothing is known to have been granted
	return r
}

// planRevocation takes the grants from an account that stays.
func (g grants) planRevocation(p *plan, accounts *passwd.Table, user passwd.User) error {
	var before, after []string
	for _, group := range accounts.Memberships(user.Name) {
		before = append(before, group.Name)
		if slices.Contains(g.Groups, group.Name) || slices.Contains(g.Groups, strconv.Itoa(group.GID)) {
			p.addTool("gpasswd", []string{"--delete", user.Name}, group.Name)
		} else {
			after = append(after, group.Name)
		}
	}
	if len(after) < len(before) {
		p.addDiff("groups", strings.Join(asSet(before), ", "), strings.Join(asSet(after), ", "))
	}
	if isNoHome(user.Home) || !path.IsAbs(user.Home) {
		return nil
	}
	// A step that has taken a file over decides about it now.
	g.Files = slices.DeleteFunc(slices.Clone(g.Files), func(name string) bool {
		return declares(p.host, step.PathThing, path.Join(user.Home, ".ssh", name))
	})
	err := planKeyRemoval(p, user, g.Files)
	if err == nil && g.Added != "" && !slices.Contains(g.Files, authorizedFile) {
		err = g.planLineRemoval(p, user)
	}
	if errors.Is(err, hostfs.ErrUntrustedLink) {
		p.host.Warn(fmt.Sprintf("%s may still have keys that the agent gave: %v", user.Name, err))
		return nil
	}
	return err
}

// planKeyRemoval removes files from ~/.ssh. If that is a link of the user's and
// the list of keys is to go, the link goes instead.
func planKeyRemoval(p *plan, user passwd.User, names []string) error {
	folder := path.Join(user.Home, ".ssh")
	if slices.Contains(names, authorizedFile) && isUsersLink(p.host, folder) {
		p.addDiff("keys", ".ssh as a link", "")
		p.addRemoval(folder)
		return nil
	}
	var found []string
	for _, name := range names {
		file := path.Join(folder, name)
		have, err := p.host.FS.Lstat(file)
		switch {
		case hostfs.IsAbsent(err), err == nil && have.Type == fs.ModeDir:
		case err != nil:
			return err
		default:
			found = append(found, name)
			p.addRemoval(file)
		}
	}
	if found != nil {
		p.addDiff("keys", strings.Join(found, ", "), "")
	}
	return nil
}

func (g grants) planLineRemoval(p *plan, user passwd.User) error {
	file := path.Join(user.Home, ".ssh", authorizedFile)
	if declares(p.host, step.PathThing, file) {
		return nil
	}
	text, err := readOwnKeys(p.host, file, user)
	if err != nil {
		return err
	}
	kept := strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
		key := keyOf(line)
		return key != nil && ssh.FingerprintSHA256(key) == g.Added
	}), "")
	if kept != text {
		keyFile{"authorized_keys", authorizedFile, kept, privateFilePerms, countKeys(kept)}.planWrite(p, file, user, countKeys(text))
	}
	return nil
}
