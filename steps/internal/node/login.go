package node

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// logins returns the ways to connect to the node, in order. There is always at least one.
func (n *Node) logins(ctx context.Context, host *step.Host) []driver.Login {
	connections := n.Connections
	if len(connections) == 0 {
		connections = []Connection{{Type: "auto"}}
	}
	libvirt, firecracker := valueOf(n.Provider.Libvirt), valueOf(n.Provider.Firecracker)
	logins := make([]driver.Login, len(connections))
	for i, c := range connections {
		logins[i] = driver.Login{
			Type: c.Type, Host: c.Host, Port: valueOf(cmp.Or(c.Port, firecracker.SSHPort)),
			User:       cmp.Or(c.User, libvirt.SSHUser, firecracker.SSHUser),
			Password:   cmp.Or(c.Password, libvirt.SSHPass, firecracker.SSHPass),
			KnownHosts: c.KnownHosts, SkipHostKeyCheck: c.SkipHostKeyCheck,
		}
		if expanded, err := expandHome(&n.Self, c.KnownHosts); err == nil {
			logins[i].KnownHosts = expanded
		}
		if c.Type == "auto" {
			if logins[i].Type = onDocker; n.Virtual() {
				logins[i].Type = "ssh"
			}
		}
		key := c.PrivateKey
		if key.Text == "" {
			key = libvirt.SSHKey
		}
		if key.Text != "" {
			logins[i].PrivateKey = func() ([]byte, error) { return n.readKey(ctx, host, key) }
		}
	}
	return logins
}

func (n *Node) readKey(ctx context.Context, host *step.Host, key step.Located) ([]byte, error) {
	if strings.Contains(key.Text, "PRIVATE KEY-----") {
		return []byte(key.Text), nil
	}
	ref, err := resolve(host, &n.Self, key)
	var text []byte
	if err == nil {
		text, err = host.Content.ReadText(ctx, ref)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the private key: %w", err)
	}
	host.Secrets.Add(string(text))
	return text, nil
}
