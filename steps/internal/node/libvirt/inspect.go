package libvirt

import (
	"context"
	"encoding/hex"
	"encoding/xml"
	"slices"
	"strings"

	rpc "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// labels are in the metadata of a domain that an agent created.
type labels struct {
	XMLName     xml.Name `xml:"urn:hpt-agent:node node"`
	Owner       string   `xml:"owner,attr"`
	Address     string   `xml:"address,attr"`
	Fingerprint string   `xml:"stamp,attr"`
}

// A domain is one as it runs now, or if it is off, as it is defined.
type domain struct {
	libvirtxml.Domain
	ref    rpc.Domain
	state  rpc.DomainState
	labels labels
}

// stateOf takes a domain for running while libvirt pauses it for a job, such as a
// backup's snapshot. It could not be resumed, and goes on by itself.
func stateOf(state, reason int32) rpc.DomainState {
	jobs := []rpc.DomainPausedReason{rpc.DomainPausedSnapshot, rpc.DomainPausedDump, rpc.DomainPausedSave, rpc.DomainPausedMigration}
	if rpc.DomainState(state) == rpc.DomainPaused && slices.Contains(jobs, rpc.DomainPausedReason(reason)) {
		return rpc.DomainRunning
	}
	return rpc.DomainState(state)
}

func (m *domain) off() bool { return m.state == rpc.DomainShutoff }

func (m *domain) node() *driver.Node {
	words := map[rpc.DomainState]string{
		rpc.DomainPaused: "paused", rpc.DomainShutoff: "shut off", rpc.DomainCrashed: "crashed", rpc.DomainPmsuspended: "suspended",
	}
	node := &driver.Node{ID: m.UUID, Name: m.Name, Owner: m.labels.Owner, Address: m.labels.Address, Fingerprint: m.labels.Fingerprint, State: words[m.state]}
	if node.State == "" {
		node.State, node.Running = "running", true
	}
	if m.Devices != nil && len(m.Devices.Disks) > 0 {
		if source := m.Devices.Disks[0].Source; source != nil && source.File != nil {
			node.Image = source.File.File
		}
	}
	return node
}

// read returns nil if lookup finds no domain.
func (d *Driver) read(ctx context.Context, lookup func(*rpc.Libvirt) (rpc.Domain, error)) (*domain, error) {
	var m domain
	err := d.call(ctx, "read the domain", func(api *rpc.Libvirt) (err error) {
		if m.ref, err = lookup(api); err != nil {
			return err
		}
		state, reason, err := api.DomainGetState(m.ref, 0)
		if err != nil {
			return err
		}
		m.state = stateOf(state, reason)
		text, err := api.DomainGetXMLDesc(m.ref, 0)
		if err != nil {
			return err
		}
		if err := m.Unmarshal(text); err != nil || m.Metadata == nil {
			return err
		}
		metadata := struct{ Labels *labels }{&m.labels}
		return xml.Unmarshal([]byte("<metadata>"+m.Metadata.XML+"</metadata>"), &metadata)
	})
	if rpc.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &m, nil
}

func (d *Driver) byName(ctx context.Context, name string) (*domain, error) {
	return d.read(ctx, func(api *rpc.Libvirt) (rpc.Domain, error) { return api.DomainLookupByName(name) })
}

func (d *Driver) byID(ctx context.Context, id string) (*domain, error) {
	parsed, err := hex.DecodeString(strings.ReplaceAll(id, "-", ""))
	if err != nil || len(parsed) != rpc.UUIDBuflen {
		return nil, nil
	}
	return d.read(ctx, func(api *rpc.Libvirt) (rpc.Domain, error) { return api.DomainLookupByUUID(rpc.UUID(parsed)) })
}

// Inspect also finds a domain that was renamed.
func (d *Driver) Inspect(ctx context.Context, address string) (*driver.Node, error) {
	ours := func(m *domain) bool { return m != nil && m.labels.Owner == d.Owner && m.labels.Address == address }
	m, err := d.byName(ctx, driver.Name(d.Owner, address))
	if err == nil && !ours(m) {
		if saved, unknown := d.folderOf(address).record(); unknown == nil {
			m, err = d.byID(ctx, saved.ID)
		}
	}
	if err != nil || !ours(m) {
		return nil, err
	}
	return m.node(), nil
}

// Find takes a domain's name or UUID.
func (d *Driver) Find(ctx context.Context, externalID string) (*driver.Node, error) {
	m, err := d.byName(ctx, externalID)
	if m == nil && err == nil {
		m, err = d.byID(ctx, externalID)
	}
	if m == nil {
		return nil, err
	}
	node := m.node()
	if !node.Running || d.Host != nil { // only a data source asks for addresses
		return node, nil
	}
	return node, d.call(ctx, "read the domain's addresses", func(api *rpc.Libvirt) error {
		for _, source := range []rpc.DomainInterfaceAddressesSource{rpc.DomainInterfaceAddressesSrcLease, rpc.DomainInterfaceAddressesSrcArp} {
			devices, _ := api.DomainInterfaceAddresses(m.ref, uint32(source), 0) // a daemon need not have each source
			for _, device := range devices {
				for _, address := range device.Addrs {
					if address.Type == int32(rpc.IPAddrTypeIpv4) && !slices.Contains(node.IPs, address.Addr) {
						node.IPs = append(node.IPs, address.Addr)
					}
				}
			}
		}
		return nil
	})
}
