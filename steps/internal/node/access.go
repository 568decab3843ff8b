package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshd"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// SSHAccess lets the holders of some keys into a node.
type SSHAccess struct {
	step.Self
	Node           step.Reference `hpt:"node,required" to:"sysbox_node,sysbox_router" doc:"The node to let them into."`
	AuthorizedKeys []string       `hpt:"authorized_keys,required,secret" doc:"Public keys, as in an authorized_keys file."`
	BindIP         string         `hpt:"bind_ip" doc:"One of the node's addresses to listen on, or one of the host's to publish the port on. By default, all of the node's."`
	Port           int            `hpt:"port" default:"22" doc:"The port to listen on."`
}

var _ step.Validator = (*SSHAccess)(nil)

// target returns the node, or nil while the reference is unknown.
func (a *SSHAccess) target() *Node {
	if m, known := a.Node.Target.(member); known {
		return m.node()
	}
	return nil
}

// keys returns one line for each key.
func (a *SSHAccess) keys() (keys []string) {
	for line := range strings.Lines(strings.Join(a.AuthorizedKeys, "\n")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			keys = append(keys, line)
		}
	}
	return keys
}

// onHost reports whether bind_ip is the host's address rather than the node's.
func (a *SSHAccess) onHost() (netip.Addr, bool) {
	ip, err := parseIP(a.BindIP)
	if err != nil || ip.IsUnspecified() || a.target() == nil {
		return ip, false
	}
	wiring := a.target().Wiring()
	return ip, linksAreKnown(wiring) && !slices.ContainsFunc(wiring.Links, func(link wire.Link) bool { return link.IP.Addr() == ip })
}

// Validate checks the keys and the address. Its errors never quote a key.
func (a *SSHAccess) Validate() error {
	var f problems
	f.port("port", &a.Port)
	for i, key := range a.keys() {
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil {
			f.add("authorized_keys", "key %d is not a public key as in authorized_keys", i+1)
			break
		}
	}
	if a.BindIP != "" {
		_, err := parseIP(a.BindIP)
		f.check("bind_ip", err)
	}
	if ip, onHost := a.onHost(); onHost {
		wiring := a.target().Wiring()
		if link, near := wiring.LinkTo(ip); near && (!link.Network.NAT || ip != link.Network.HostIP()) {
			f.add("bind_ip", "%s has %s on that network, not %s", a.Node.Address, link.IP.Addr(), ip)
		} else if _, reachable := wiring.NATLink(); !reachable {
			f.add("bind_ip", "%s is not the node's address, and the host cannot publish the port unless the node is on a network with nat = true", ip)
		}
	}
	if len(a.Ignored) > 0 {
		f.add(a.Ignored[0], "ignore_changes would keep keys from being revoked; remove it")
	}
	return f.err()
}

// crossValidateAccess adds each port bound on the host to its node's published ports. Several
// resources may share one server if they agree on its address.
func crossValidateAccess(resources []step.Step) error {
	taken := allocations{owners: map[[2]string]string{}}
	for _, resource := range resources {
		if m, ok := resource.(member); ok {
			_ = taken.add(m) // conflicts between nodes are reported elsewhere
		}
	}
	var errs []error
	servers := map[string]*SSHAccess{}
	for _, resource := range resources {
		a, ok := resource.(*SSHAccess)
		if !ok || a.target() == nil || a.BindIP == step.Unknown {
			continue
		}
		server := fmt.Sprintf("%s:%d", a.Node.Address, a.Port)
		if first := servers[server]; first != nil {
			if first.BindIP != a.BindIP {
				errs = append(errs, step.InvalidIn(a, "bind_ip", first.Address+" has the same node and port, and another bind_ip"))
			}
			continue
		}
		servers[server] = a
		if ip, onHost := a.onHost(); onHost {
			port := wire.Port{HostIP: ip, Published: uint16(a.Port), Target: uint16(a.Port)}
			errs = append(errs, taken.publish(a, "port", publishedPort{port, a.Address}))
			a.target().accessPorts = append(a.target().accessPorts, port)
		}
	}
	return errors.Join(errs...)
}

// Check reads the node's own files, and starts no process in a container.
func (a *SSHAccess) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	j, err := a.target().job(ctx, host)
	if err == nil {
		err = j.requireRunning()
	}
	if err != nil {
		return step.Change{}, err
	}
	grant := sshd.Grant{Name: nameOf(host, a.Address), Port: a.Port, Keys: a.keys()}
	if ip, onHost := a.onHost(); !onHost {
		grant.Listen = ip
	} else if link, ok := j.want.Wiring.NATLink(); ok { // the published port forwards to this address
		grant.Listen = link.IP.Addr()
	}
	guest, err := j.connect(ctx, j.spec(), j.want.Logins)
	if err != nil {
		return step.Change{}, err
	}
	defer guest.Close()
	action, diffs, err := grant.Compare(ctx, guest)
	if err != nil {
		return step.Change{}, err
	}
	saved, err := loadRecord(host, a.Address)
	if err != nil {
		return step.Change{}, err
	}
	where := encodeLocation(host, j.substrate, j.address)
	if len(diffs) == 0 && saved.Granted == where {
		return step.Change{}, nil
	}
	if len(diffs) == 0 {
		diffs = []step.Diff{{Field: "record", From: "outdated", To: "current"}}
	}
	return step.Change{Action: action, Diffs: diffs, Apply: func(ctx context.Context) error {
		// Record the node before granting, so that a kill cannot leave keys that nobody revokes.
		if err := saved.moveAccess(ctx, host, a.Address, where); err != nil {
			return err
		}
		guest, err := j.connect(ctx, j.spec(), j.want.Logins)
		if err != nil {
			return err
		}
		defer guest.Close()
		return grant.Apply(ctx, guest)
	}}, nil
}
