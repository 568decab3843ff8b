package account

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// shadowTable holds what /etc/shadow says of each local user.
type shadowTable map[string]shadowEntry

type shadowEntry struct {
	hash string
	// expiry is the day since 1970 on which the account expires, if it does.
	expiry string
}

func readShadow() (*shadowTable, error) {
	shadow, err := os.ReadFile("/etc/shadow")
	if err != nil {
		return nil, err
	}
	const hashField, expiryField = 1, 7
	table := shadowTable{}
	for line := range strings.Lines(string(shadow)) {
		fields := append(strings.Split(strings.TrimSuffix(line, "\n"), ":"), make([]string, expiryField)...)
		if _, seen := table[fields[0]]; !seen {
			table[fields[0]] = shadowEntry{fields[hashField], fields[expiryField]}
		}
	}
	return &table, nil
}

// hash returns what a login checks the local user's password against. That is
// in /etc/shadow only if /etc/passwd says so.
func (c *userCheck) hash() (hash string, found bool, err error) {
	if c.have.Password != "x" {
		return c.have.Password, true, nil
	}
	table, err := step.Table(c.host, readShadow)
	if err != nil {
		return "", false, err
	}
	entry, found := (*table)[c.have.Name]
	return entry.hash, found, nil
}

func (c *userCheck) planPassword(context.Context) error {
	if c.want.PasswordHash == nil {
		return nil
	}
	name, hash, from := c.want.Name, strings.TrimSpace(*c.want.PasswordHash), ""
	if c.have != nil {
		if !c.have.Local {
			return notLocal("password_hash", name)
		}
		if have, _, err := c.hash(); err != nil {
			return fmt.Errorf("cannot compare password_hash: %w", err)
		} else if have == hash {
			return nil
		}
		from = secret.Placeholder
	}
	c.addDiff("password_hash", from, secret.Placeholder)
	if isLock(hash) { // no secret, and the chpasswd of shadow 4.19 refuses some
		c.addTool("usermod", []string{"--password", hash}, name)
		return nil
	}
	// On standard input, since anyone can read arguments.
	c.addCommand(name, proc.Command{Argv: []string{"chpasswd", "--encrypted"}, Stdin: strings.NewReader(name + ":" + hash + "\n")})
	return nil
}
