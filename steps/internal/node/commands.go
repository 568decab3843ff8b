package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Status describes a node that the agent has made or imported.
type Status struct {
	Address   string `json:"address"`
	Substrate string `json:"substrate"`
	// State is the substrate's word, "absent", or "unknown" if Error says why.
	State  string   `json:"state"`
	Health string   `json:"health,omitempty"`
	IPs    []string `json:"ips"`
	// Ports are those published on the host, as [IP:]PORT->TARGET/PROTOCOL.
	Ports []string `json:"ports"`
	Error string   `json:"error,omitempty"`
}

// A known node is one that has a record, with the settings that it was last given.
type known struct {
	substrate driver.Substrate
	settings
}

func knownNodes(host *step.Host) (nodes []known) {
	for _, saved := range allRecords(host) {
		substrate, _ := saved.Substrate.load(host)
		if last, isNode := saved.Applied.load(host); isNode {
			nodes = append(nodes, known{substrate, last})
		}
	}
	slices.SortFunc(nodes, func(a, b known) int { return cmp.Compare(a.Wiring.Address, b.Wiring.Address) })
	return nodes
}

// NeedsKey reports whether List and Open need Host.Key, because a record is encrypted.
func NeedsKey(host *step.Host) bool {
	return slices.ContainsFunc(allRecords(host), func(r *record) bool { return r.Applied.Encrypted != nil || r.Substrate.Encrypted != nil })
}

// List goes by the state and the substrates, and needs no config.
func List(ctx context.Context, host *step.Host) []Status {
	all := []Status{}
	for _, n := range knownNodes(host) {
		status := Status{Address: n.Wiring.Address, Substrate: n.substrate.Type, State: "absent", IPs: []string{}, Ports: []string{}}
		p, err := find(ctx, host, status.Address, n.substrate)
		switch {
		case err != nil:
			status.State, status.Error = "unknown", err.Error()
		case p.have != nil && p.have.Running:
			status.State, status.Health = p.have.State, p.have.Health
		case p.have != nil:
			status.State = p.have.State
		}
		if err == nil && p.imported() { // its links and ports are not the agent's
			n.Wiring, status.IPs = wire.Node{}, append(status.IPs, p.have.IPs...)
		}
		for _, link := range n.Wiring.Links {
			status.IPs = append(status.IPs, link.IP.Addr().String())
		}
		for _, port := range n.Wiring.Ports {
			status.Ports = append(status.Ports, port.String())
		}
		all = append(all, status)
	}
	return all
}

// A Handle is a node that Open has found.
type Handle struct {
	place *placement
	last  settings
}

// Open finds a node by its address, or by the end of that, such as db for sysbox_node.db.
func Open(ctx context.Context, host *step.Host, name string) (*Handle, error) {
	var matches []known
	for _, n := range knownNodes(host) {
		if n.Wiring.Address == name {
			matches = []known{n}
			break
		} else if strings.HasSuffix(n.Wiring.Address, "."+name) {
			matches = append(matches, n)
		}
	}
	switch {
	case len(matches) == 0:
		return nil, fmt.Errorf(`this host has no node %q; "hpt-agent nodes" lists them`, name)
	case len(matches) > 1:
		return nil, fmt.Errorf("%q could be %s or %s; give the whole address", name, matches[0].Wiring.Address, matches[1].Wiring.Address)
	}
	p, err := find(ctx, host, matches[0].Wiring.Address, matches[0].substrate)
	if err == nil && p.have == nil {
		err = fmt.Errorf("%s does not exist now; the next run creates it if it is still declared", p.address)
	}
	return &Handle{p, matches[0].settings}, err
}

// Log writes the end of the node's output.
func (h *Handle) Log(ctx context.Context, to io.Writer) error {
	d, err := h.place.driver()
	if err != nil {
		return err
	}
	return d.Log(ctx, h.place.have, to)
}

// Exec runs a command in the node, without a terminal, and returns its exit status.
func (h *Handle) Exec(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	p, logins := h.place, h.last.Logins
	if err := p.requireRunning(); err != nil {
		return 0, err
	}
	if !isVirtual(p.substrate) { // the passwords and keys of its connections are not stored
		logins = []driver.Login{{Type: onDocker}}
	}
	p.host.Declared = func() (addresses []step.Thing) { // wire.Dial must not take a node's address
		for _, n := range knownNodes(p.host) {
			addresses = append(addresses, n.Wiring.Addresses()...)
		}
		return addresses
	}
	spec := baseSpec(p.host, p.address, h.last)
	spec.Imported = p.imported()
	guest, err := p.connectOnce(ctx, spec, logins)
	if err != nil {
		return 0, err
	}
	defer guest.Close()
	err = guest.Run(ctx, driver.Command{Argv: argv, Stdin: stdin, Stdout: stdout, Stderr: stderr})
	if exit, ok := errors.AsType[*driver.ExitError](err); ok {
		return exit.Code, nil
	}
	return 0, err
}
