package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

const (
	privateFilePerms = 0o600
	publicFilePerms  = 0o644
	worldRead        = 0o004
	maxKeyFileSize   = 16 << 20

	authorizedFile = "authorized_keys"
	// secondAuthorizedFile is also read by sshd, unless it is told otherwise.
	secondAuthorizedFile = "authorized_keys2"
)

// A keyFile is a file in ~/.ssh, as it should be.
type keyFile struct {
	attribute, name, text string
	perms                 uint32
	// shown stands for the text in a diff.
	shown string
}

// files returns the key files, given the text of authorized_keys.
func (k keys) files(authorized string) []keyFile {
	var files []keyFile
	if k.authorized != nil || k.public != nil {
		files = append(files, keyFile{"authorized_keys", authorizedFile, authorized, privateFilePerms, countKeys(authorized)})
	}
	if k.public != nil {
		files = append(files, keyFile{"ssh_public_key", k.public.file + ".pub", k.public.text, publicFilePerms, ssh.FingerprintSHA256(k.public.key)})
	}
	if k.private != nil {
		files = append(files, keyFile{"ssh_private_key", k.private.file, k.private.text, privateFilePerms, secret.Placeholder})
	}
	return files
}

// creation lists the keys that a new user gets.
func (k keys) creation() []step.Diff {
	var diffs []step.Diff
	for _, file := range k.files(k.authorize("")) {
		diffs = append(diffs, step.Diff{Field: file.attribute, To: file.shown})
	}
	return diffs
}

// authorize returns what authorized_keys is to hold, given what it holds.
func (k keys) authorize(text string) string {
	if k.authorized != nil {
		if len(k.authorized) == 0 {
			return ""
		}
		return strings.Join(k.authorized, "\n") + "\n"
	}
	text = withoutKeys(text, k.ended)
	// A line that has the key already may restrict it, and a second would undo that.
	add := k.public != nil && !slices.ContainsFunc(lines(text), func(line string) bool { return sameKey(keyOf(line), k.public.key) })
	if add && text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if add {
		text += k.public.text
	}
	return text
}

// withoutKeys takes the lines with some keys out of text, and leaves all else as it is.
func withoutKeys(text string, fingerprints []string) string {
	if len(fingerprints) == 0 {
		return text
	}
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
		key := keyOf(line)
		return key != nil && slices.Contains(fingerprints, ssh.FingerprintSHA256(key))
	}), "")
}

func countKeys(text string) string {
	count := len(slices.DeleteFunc(lines(text), func(line string) bool { return line[0] == '#' }))
	if count == 1 {
		return "1 key"
	}
	return fmt.Sprintf("%d keys", count)
}

func (k keys) plan(p *plan, owner passwd.User) error {
	if !k.managed() {
		return nil
	}
	folder := path.Join(owner.Home, ".ssh")
	meta := ownedBy(owner, privateDirPerms)
	have, err := p.host.FS.Stat(folder)
	switch {
	case k.authorized != nil && (err != nil || have.Type != fs.ModeDir) && isInPlaceOfFolder(p.host, folder):
		k.planReplaceFolder(p, folder, owner)
		return nil
	case errors.Is(err, fs.ErrNotExist):
		if k.any() {
			p.addAction(func(context.Context) error { return p.host.FS.MkdirAll(folder, meta) })
		}
	case err != nil:
		return err
	case have.Type != fs.ModeDir:
		return fmt.Errorf("cannot keep keys in %s: it is %s; remove it", folder, have.What())
	case have.UID != owner.UID || have.Perms != privateDirPerms:
		p.addDiff("home", ".ssh with another mode or owner", ".ssh private to "+owner.Name)
		p.addAction(func(context.Context) error { return p.host.FS.SetMeta(folder, meta) })
	}
	var kept string
	if k.authorized == nil && k.public != nil {
		if kept, err = readOwnKeys(p.host, path.Join(folder, authorizedFile), owner); err != nil {
			return err
		}
	}
	for _, file := range k.files(k.authorize(kept)) {
		if err := file.plan(p, path.Join(folder, file.name), owner); err != nil {
			return err
		}
	}
	if k.authorized != nil {
		err = planFileRemoval(p, owner, undeclared(p.host, owner, secondAuthorizedFile))
	} else {
		err = keys{ended: k.ended}.planLineRemoval(p, owner, secondAuthorizedFile)
	}
	return errors.Join(err, planFileRemoval(p, owner, stillOurs(p.host, owner, k.endedFiles)))
}

// isInPlaceOfFolder reports whether a user has put a link or a file at name.
func isInPlaceOfFolder(host *step.Host, name string) bool {
	have, err := host.FS.Lstat(name)
	return err == nil && have.Type != fs.ModeDir && have.UID != 0
}

// planReplaceFolder puts a folder in place of a file, or of a link, behind which revoked
// keys would go on working. What a link leads to is neither read nor changed.
func (k keys) planReplaceFolder(p *plan, folder string, owner passwd.User) {
	from := ".ssh as a file"
	if have, _ := p.host.FS.Lstat(folder); have.Type == fs.ModeSymlink {
		from = ".ssh as a link"
	}
	p.addDiff("home", from, ".ssh as a folder")
	p.addRemoval(folder)
	p.addAction(func(context.Context) error { return p.host.FS.MkdirAll(folder, ownedBy(owner, privateDirPerms)) })
	for _, file := range k.files(k.authorize("")) {
		file.planWrite(p, path.Join(folder, file.name), owner, "")
	}
}

// readOwnKeys reads keys that are to be written back as the user's, so it reads
// nothing that the user could not.
func readOwnKeys(host *step.Host, name string, owner passwd.User) (string, error) {
	have, err := host.FS.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil && have.UID != owner.UID && have.Perms&worldRead == 0 {
		return "", fmt.Errorf("cannot change the keys in %s: it does not belong to %s; change its owner, or set authorized_keys", name, owner.Name)
	}
	text, err := host.FS.ReadFile(name, maxKeyFileSize)
	return string(text), err
}

func (f keyFile) plan(p *plan, name string, owner passwd.User) error {
	from, differs, err := f.compare(p.host, name, owner)
	if err == nil && differs {
		f.planWrite(p, name, owner, from)
	}
	return err
}

func (f keyFile) planWrite(p *plan, name string, owner passwd.User, from string) {
	p.addDiff(f.attribute, from, f.shown)
	p.addAction(func(context.Context) error {
		options := accessChange(p.host)
		options.Meta, options.Secret = ownedBy(owner, f.perms), f.shown == secret.Placeholder
		if have, err := p.host.FS.Lstat(name); err == nil && have.Type == fs.ModeDir {
			aside, err := p.host.FS.MoveAside(name)
			if err != nil {
				return err
			}
			p.host.Warn(fmt.Sprintf("%s was a folder, which is kept as %s", name, aside))
		}
		return p.host.FS.Replace(name, strings.NewReader(f.text), options)
	})
}

// compare says how the file differs. Whatever the user has put in its place is
// replaced unread, since an error there would let them keep a revoked key.
func (f keyFile) compare(host *step.Host, name string, owner passwd.User) (from string, differs bool, err error) {
	have, err := host.FS.Find(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", f.text != "", nil
	case err != nil:
		return "", false, err
	case (have.Type == fs.ModeDir || have.Type == fs.ModeSymlink) && have.UID == 0:
		return "", false, fmt.Errorf("cannot manage %s: it is %s; remove it, or leave %s unset", name, have.What(), f.attribute)
	case have.Type != 0:
		return have.What(), true, nil
	}
	same, err := host.FS.HasText(name, have, f.text)
	switch {
	case errors.Is(err, hostfs.ErrUntrustedLink):
		return "a hard link", true, nil
	case err != nil:
		return "", false, err
	case !same:
		return "other content", true, nil
	}
	return "another mode or owner", have.UID != owner.UID || have.Perms != f.perms, nil
}
