package sshguest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// The file is edited with the user's own rights, so that a link in the home leads nowhere. Lines
// marked hpt-agent: belong to an SSH access, and stay.
const replaceKeys = `set -e; umask 077; cd; mkdir -p .ssh; cd .ssh; touch authorized_keys
{ grep -vF -e "$HPT_KEYS" authorized_keys || [ $? = 1 ]; grep -F -e "$HPT_KEYS" authorized_keys | grep " hpt-agent:" || :; cat; } >authorized_keys.new
mv -f authorized_keys.new authorized_keys; sync`

// ReplaceKeys takes the old lines out of the login's authorized_keys, and adds the wanted
// ones. Others stay. It can be repeated.
func ReplaceKeys(ctx context.Context, guest driver.Guest, old, wanted []string) error {
	var patterns []string
	for _, line := range slices.Concat(old, wanted) {
		// The guest may have changed the comment, so go by the key itself.
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			patterns = append(patterns, publicLine(key))
		}
	}
	return Explain("replace the authorized keys", guest.Run(ctx, driver.Command{
		Argv: []string{"/bin/sh", "-c", replaceKeys}, Env: map[string]string{"HPT_KEYS": strings.Join(patterns, "\n")},
		Stdin: strings.NewReader(strings.Join(wanted, "\n") + "\n"),
	}))
}

// HashPassword returns a hash for /etc/shadow. That of no password allows none.
func HashPassword(password string) (string, error) {
	if password == "" {
		return "*", nil
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return "", fmt.Errorf("cannot give the guest its password: %w", err)
	}
	return string(hash), nil
}

// SetPassword gives a user a hash from HashPassword.
func SetPassword(ctx context.Context, guest driver.Guest, user, hash string) error {
	return Explain("change the password", guest.Run(ctx, driver.Command{
		Argv: []string{"/bin/sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin; chpasswd -e; sync"}, Root: true, Stdin: strings.NewReader(user + ":" + hash + "\n"),
	}))
}
