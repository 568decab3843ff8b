package firecracker

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

const (
	defaultVCPUs, maxVCPUs = 2, 32
	defaultMemory          = 512 << 20
)

// A boot is one run of a machine, with the settings that cannot change until it restarts.
type boot struct {
	VCPUs     int   `json:"vcpus"`
	MemoryMiB int64 `json:"memory_mib"`
	NICs      []nic `json:"cards,omitempty"`

	Folder string    `json:"folder"`
	At     time.Time `json:"at"`
	// Wired is set once the guest has the links and routes that its command line cannot express.
	Wired bool `json:"wired,omitempty"`
}

// A nic is the network device of a link.
type nic struct {
	Link string       `json:"link"`
	IP   netip.Prefix `json:"ip"`
	MAC  string       `json:"mac"`
	Tap  string       `json:"tap"`
}

func (d *Driver) bootOf(spec driver.Spec) boot {
	b := boot{VCPUs: cmp.Or(spec.VCPUs, defaultVCPUs), MemoryMiB: mebibytes(cmp.Or(spec.Memory, defaultMemory))}
	for _, link := range spec.Wiring.Links {
		tap := wire.TapName(d.Host, spec.Address, link.Name)
		b.NICs = append(b.NICs, nic{Link: link.Name, IP: link.IP, MAC: spec.Wiring.MAC(link).String(), Tap: tap})
	}
	return b
}

// needsRestart returns the differences that only a restart can fix.
func (d *Driver) needsRestart(m *machine, spec driver.Spec) (diffs []step.Diff, err error) {
	b, want := m.Boot, d.bootOf(spec)
	add := func(field, from, to string) {
		if from != to {
			diffs = append(diffs, step.Diff{Field: field, From: from, To: to + ", by a restart"})
		}
	}
	add("vcpus", strconv.Itoa(b.VCPUs), strconv.Itoa(want.VCPUs))
	add("memory", fmt.Sprintf("%d MiB", b.MemoryMiB), fmt.Sprintf("%d MiB", want.MemoryMiB))
	if size := m.diskSize(); size < spec.MinDisk {
		add("size", fmt.Sprintf("%d MiB", size>>20), fmt.Sprintf("%d MiB", mebibytes(spec.MinDisk)))
	}
	for _, have := range b.NICs {
		if want.nicIndex(have.Link) < 0 {
			add("link "+have.Link, have.IP.String(), "absent")
		}
	}
	for i, c := range want.NICs {
		held, err := wire.TapHeld(d.Host, spec.Address, c.Link)
		if err != nil {
			return nil, err
		}
		field := "link " + c.Link
		switch at := b.nicIndex(c.Link); {
		case at < 0:
			add(field, "absent in the guest", c.IP.String())
		case b.NICs[at].IP != c.IP:
			add(field, b.NICs[at].IP.String(), c.IP.String())
		case b.NICs[at].MAC != c.MAC:
			add(field, b.NICs[at].MAC, c.MAC)
		case !held:
			add(field, "on a tap that is gone", "attached")
		default:
			add(field, nicName(at), nicName(i))
		}
	}
	return diffs, nil
}

func (b boot) nicIndex(link string) int {
	return slices.IndexFunc(b.NICs, func(c nic) bool { return c.Link == link })
}

func nicName(index int) string { return "eth" + strconv.Itoa(index) }

// A plan holds everything needed to start a machine, already checked.
type plan struct {
	launch
	boot    boot
	cmdline string
	routes  []wire.Route
}

// plan changes nothing, so it can be asked before a machine is stopped.
func (d *Driver) plan(ctx context.Context, m *machine, spec driver.Spec) (p plan, err error) {
	if p.boot = d.bootOf(spec); p.boot.VCPUs > maxVCPUs {
		return p, fmt.Errorf("cannot give the node %d vcpus: Firecracker allows at most %d", p.boot.VCPUs, maxVCPUs)
	}
	template, init := m.Template, m.Init
	if m.Secret {
		template, init = spec.Firecracker.CmdlineTemplate, spec.Firecracker.ChainInit
	}
	if p.cmdline, p.routes, err = commandLine(template, init, spec); err != nil {
		return p, err
	}
	p.launch, err = d.launchOf(ctx, m)
	return p, err
}
