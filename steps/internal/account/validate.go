package account

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

const (
	maxNameLength = 32
	digits        = "0123456789"
	wordChars     = digits + "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
)

// Validate refuses what the account files, or sshd, could not take.
func (u *User) Validate() error {
	var refuse step.Refusals
	refuse.Blame("name", validName(u.Name))
	refuse.Blame("uid", validID(u.UID))
	refuse.Blame("home", validPath(u.Home))
	refuse.Blame("shell", validPath(u.Shell))
	refuse.If(u.Absent && u.Name == "root", "absent", `root cannot be removed; to shut it out, set authorized_keys = [] and password_hash = "*"`)
	if u.Group != "" {
		refuse.Blame("group", validGroup(u.Group))
	}
	for _, group := range u.Groups {
		refuse.Blame("groups", validGroup(group))
	}
	refuse.If(u.ExclusiveGroups && u.Groups == nil, "exclusive_groups", "it needs groups; write groups = [] to take the user out of all")
	if u.Comment != nil {
		refuse.Blame("comment", validField(*u.Comment))
	}
	if u.PasswordHash != nil {
		refuse.Blame("password_hash", validHash(*u.PasswordHash))
	}
	return errors.Join(refuse.Err(), u.validateKeys())
}

// validName takes only names that mean nothing to getopt, a path or sudoers.
func validName(name string) error {
	body := strings.TrimSuffix(name, "$") // as Samba's machine accounts end
	switch {
	case body == "" || !strings.Contains(wordChars, body[:1]) || strings.Trim(body, wordChars+".-@") != "":
		return fmt.Errorf("%q cannot name an account; use ASCII letters, digits and _, and after the first also . - and @", name)
	case strings.Trim(name, digits) == "":
		return fmt.Errorf("%q would be taken for a number; add a letter", name)
	case len(name) > maxNameLength:
		return fmt.Errorf("%q is longer than %d characters; shorten it", name, maxNameLength)
	}
	return nil
}

// validGroup is for a group that is only looked up. A directory service may
// give it any name, such as "domain users".
func validGroup(name string) error {
	if name == "" || name[0] == '-' || strings.Contains(name, ",") || validField(name) != nil {
		return fmt.Errorf("%q is not the name or number of one group", name)
	}
	return nil
}

func validID(id *int) error {
	if id == nil {
		return nil
	}
	if _, ok := passwd.Number(strconv.Itoa(*id)); !ok {
		return fmt.Errorf("%d is not between 0 and 4294967294", *id)
	}
	return nil
}

func validPath(name string) error {
	if name != "" && !path.IsAbs(name) {
		return fmt.Errorf("%q must be an absolute path", name)
	}
	return validField(name)
}

func validField(text string) error {
	if strings.Contains(text, ":") || strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("it cannot hold a colon, a line end or another control character")
	}
	return nil
}

// validHash never quotes its input, which may be a password pasted by mistake.
func validHash(hash string) error {
	hash = strings.TrimSpace(hash)
	if unlocked := strings.TrimLeft(hash, "!"); !isLock(hash) && !isModularHash(unlocked) && !isDESHash(unlocked) {
		return errors.New(`it must be a hash as "openssl passwd -6" or mkpasswd prints it, or "*" for no password`)
	}
	return nil
}

// isLock reports whether hash is a mere mark that no password works, such as * or !!.
func isLock(hash string) bool {
	return hash != "" && strings.Trim(hash, "!*") == ""
}

// isModularHash reports whether hash has the form $METHOD$SALT$DIGEST of crypt(5).
// The older methods take nearly any character in a salt.
func isModularHash(hash string) bool {
	parts := strings.Split(hash, "$")
	return len(parts) >= 4 && parts[0] == "" && validField(hash) == nil && strings.Trim(parts[len(parts)-1], wordChars+"./=,+-") == ""
}

// isDESHash looks at the last character too, which holds only four bits. That
// tells most passwords of the same length from a hash.
func isDESHash(hash string) bool {
	return len(hash) == 13 && strings.Trim(hash, wordChars+"./") == "" && !strings.Contains(hash, "_") && strings.Contains(".26AEIMQUYcgkosw", hash[12:])
}
