// Package sshd grants and revokes key-only SSH inside a guest. It runs an OpenSSH
// server of its own for each port, apart from the guest's config. Where the guest
// serves SSH on that port already, it only keeps marked lines in authorized_keys.
package sshd

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

//go:embed grant.sh
var script string

// These are shared with the script.
const (
	base       = "/etc/hpt-agent-ssh/"
	markPrefix = " hpt-agent:"
	noServer   = 90
	portTaken  = 91
	notKeyOnly = 92
)

// A Grant is one resource's keys. Several may share a port.
type Grant struct {
	// Name marks the grant's lines, and holds only letters, digits and hyphens.
	Name string
	Port int
	// Listen is not valid for all of the guest's addresses.
	Listen netip.Addr
	Keys   []string
}

func (g Grant) dir() string { return base + strconv.Itoa(g.Port) }

func (g Grant) lines() (lines []string) {
	for _, key := range g.Keys {
		lines = append(lines, key+markPrefix+g.Name+"\n")
	}
	return lines
}

func (g Grant) config() string {
	listen := g.Listen
	if !listen.IsValid() {
		listen = netip.IPv4Unspecified()
	}
	return fmt.Sprintf(`Port %d
ListenAddress %s
HostKey %[3]s/host_key
PidFile %[3]s/pid
AuthorizedKeysFile %[3]s/authorized_keys
AuthenticationMethods publickey
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitRootLogin prohibit-password
Subsystem sftp internal-sftp
`, g.Port, listen, g.dir())
}

// Compare only reads files.
func (g Grant) Compare(ctx context.Context, guest driver.Guest) (step.Action, []step.Diff, error) {
	var failed error
	read := func(path string) string {
		text, err := guest.Read(ctx, path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && failed == nil {
			failed = fmt.Errorf("cannot read %s in the node: %w", path, err)
		}
		return string(text)
	}
	if read(g.dir()+"/grants/"+g.Name) == "" {
		return step.Create, []step.Diff{{Field: "authorized_keys", From: "none", To: count(len(g.Keys))}}, failed
	}
	var diffs []step.Diff
	keyFile := strings.TrimSpace(read(g.dir() + "/shared"))
	shared := keyFile != ""
	switch {
	case shared && !listens(read("/proc/1/net/tcp")+read("/proc/1/net/tcp6"), g.Port):
		diffs = append(diffs, step.Diff{Field: "server", From: "stopped", To: "running"})
	case shared:
	case read(g.dir()+"/config") != g.config():
		diffs = append(diffs, step.Diff{Field: "server", From: "other settings", To: "as declared"})
	default:
		pid, err := strconv.Atoi(strings.TrimSpace(read(g.dir() + "/pid")))
		if err != nil || !strings.Contains(read(fmt.Sprintf("/proc/%d/cmdline", pid)), g.dir()+"/config") {
			diffs = append(diffs, step.Diff{Field: "server", From: "stopped", To: "running"})
		}
	}
	if !shared {
		keyFile = g.dir() + "/authorized_keys"
	}
	// In a file of our own, a key that no grant put there counts as well.
	have := slices.DeleteFunc(slices.Collect(strings.Lines(read(keyFile))), func(line string) bool {
		return !strings.HasSuffix(line, markPrefix+g.Name+"\n") && (shared || strings.Contains(line, markPrefix))
	})
	if !slices.Equal(have, g.lines()) {
		diffs = append(diffs, step.Diff{Field: "authorized_keys", From: count(len(have)), To: count(len(g.Keys)) + " as declared"})
	}
	return step.Update, diffs, failed
}

func count(keys int) string {
	if keys == 1 {
		return "1 key"
	}
	return strconv.Itoa(keys) + " keys"
}

// listens looks for a port in the kernel's table of TCP sockets.
func listens(table string, port int) bool {
	const listening = "0A"
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening && strings.HasSuffix(fields[1], fmt.Sprintf(":%04X", port)) {
			return true
		}
	}
	return false
}

// Apply grants the keys, and takes them off any other port. It installs OpenSSH if it must.
func (g Grant) Apply(ctx context.Context, guest driver.Guest) error {
	err := guest.Run(ctx, driver.Command{
		Argv: []string{"/bin/sh", "-c", script, "sh", g.Name, strconv.Itoa(g.Port), g.config()}, Root: true,
		Stdin: strings.NewReader(strings.Join(g.lines(), "")),
	})
	exit, _ := errors.AsType[*driver.ExitError](err)
	switch {
	case err == nil:
		return nil
	case exit == nil:
	case exit.Code == noServer:
		return fmt.Errorf("the node has no SSH server, and none could be installed with apk, apt-get, dnf or yum (%w); put OpenSSH's sshd in its image", err)
	case exit.Code == portTaken:
		return fmt.Errorf("something other than sshd listens on port %d in the node; choose another port", g.Port)
	case exit.Code == notKeyOnly:
		return fmt.Errorf("cannot give key-only access: the node's own SSH server has port %d, and takes passwords; choose another port, or turn its PasswordAuthentication off", g.Port)
	case exit.Code == 126 || exit.Code == 127:
		return fmt.Errorf("cannot set up SSH in the node: %w; its image needs /bin/sh, the usual tools, and OpenSSH's sshd and ssh-keygen", err)
	}
	return fmt.Errorf("cannot set up SSH in the node: %w", err)
}

// Revoke removes a grant's keys, and stops a server that no other grant uses.
func Revoke(ctx context.Context, guest driver.Guest, name string) error {
	return guest.Run(ctx, driver.Command{Argv: []string{"/bin/sh", "-c", script, "sh", name, "", ""}, Root: true})
}
