package account

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

func inSSHFolder(user passwd.User, name string) string { return path.Join(user.Home, ".ssh", name) }

// hasOwnHome is false for a home that is missing, or is also or really someone else's.
func hasOwnHome(host *step.Host, user passwd.User, others []*passwd.User) (bool, error) {
	if isNoHome(user.Home) || !path.IsAbs(user.Home) ||
		slices.ContainsFunc(others, func(other *passwd.User) bool { return sameFolder(host, other.Home, user.Home) }) {
		return false, nil
	}
	home, err := host.FS.Stat(user.Home)
	if hostfs.IsAbsent(err) {
		return false, nil
	}
	return err == nil && (home.UID == user.UID || home.UID == 0), err
}

// undeclared returns those of the files in ~/.ssh that are there, and that no step manages.
func undeclared(host *step.Host, user passwd.User, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := host.FS.Lstat(inSSHFolder(user, name))
		return hostfs.IsAbsent(err) || declares(host, step.PathThing, inSSHFolder(user, name))
	})
}

// stillOurs returns those of the files in ~/.ssh that neither the user nor another step has taken over.
func stillOurs(host *step.Host, user passwd.User, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		file := inSSHFolder(user, name)
		content := host.FS.Provenance(file)
		return content.Known && !content.Ours || host.ClaimedBy(step.Paths(file)[0]) != nil
	})
}

// isFilled reports whether a step sets the whole content of a file, and so decides about it.
func isFilled(host *step.Host, name string) bool {
	file := step.Paths(name)[0]
	return slices.Contains(step.FootprintOf(host.ClaimedBy(file)).Fills, file)
}

// planFileRemoval removes files from ~/.ssh. If that is a link of the user's and
// the list of keys is to go, the link goes instead.
func planFileRemoval(p *plan, user passwd.User, names []string) (err error) {
	if folder := inSSHFolder(user, ""); slices.Contains(names, authorizedFile) && isUsersLink(p.host, folder) {
		p.addDiff("keys", ".ssh as a link", "")
		p.addRemoval(folder)
		return nil
	}
	var found []string
	for _, name := range names {
		switch have, statErr := p.host.FS.Lstat(inSSHFolder(user, name)); {
		case hostfs.IsAbsent(statErr), statErr == nil && have.Type == fs.ModeDir:
		case statErr != nil:
			err = statErr
		default:
			found = append(found, name)
			p.addRemoval(inSSHFolder(user, name))
		}
	}
	if found != nil {
		p.addDiff("keys", strings.Join(found, ", "), "")
	}
	return err
}

func isUsersLink(host *step.Host, name string) bool {
	have, err := host.FS.Lstat(name)
	return err == nil && have.Type == fs.ModeSymlink && have.UID != 0
}

// planLineRemoval takes the ended keys out of one of the user's own lists. If it holds
// any, the public key takes their place.
func (k keys) planLineRemoval(p *plan, user passwd.User, name string) error {
	if len(k.ended) == 0 {
		return nil
	}
	file := inSSHFolder(user, name)
	if have, err := p.host.FS.Lstat(file); hostfs.IsAbsent(err) || err == nil && have.Type == fs.ModeDir || isFilled(p.host, file) {
		return nil
	}
	if target, _ := p.host.FS.Readlink(file); name == secondAuthorizedFile && (target == authorizedFile || target == inSSHFolder(user, authorizedFile)) {
		return nil
	}
	text, err := readOwnKeys(p.host, file, user)
	if errors.Is(err, hostfs.ErrUntrustedLink) {
		return errors.Join(err, errors.New("remove the link, or declare the user with authorized_keys, which replaces it"))
	}
	if err != nil || withoutKeys(text, k.ended) == text {
		return err
	}
	kept := k.authorize(text)
	from := countKeys(text)
	if from == countKeys(kept) {
		from = "other content"
	}
	keyFile{name, name, kept, privateFilePerms, countKeys(kept)}.planWrite(p, file, user, from)
	return nil
}

// letsOthersIn reports whether a key that the list lacks may log in. What cannot be read may hold one.
func (k keys) letsOthersIn(host *step.Host, user passwd.User) bool {
	for _, name := range append(undeclared(host, user, secondAuthorizedFile), authorizedFile) {
		file := inSSHFolder(user, name)
		if have, err := host.FS.Lstat(file); hostfs.IsAbsent(err) || err == nil && have.Type == fs.ModeDir {
			continue
		}
		text, err := host.FS.ReadFile(file, maxKeyFileSize)
		if err != nil || slices.ContainsFunc(lines(string(text)), func(line string) bool { return line[0] != '#' && !slices.Contains(k.authorized, line) }) {
			return true
		}
	}
	return false
}
