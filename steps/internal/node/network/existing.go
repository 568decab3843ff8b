package network

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// Existing is the data source: a bridge that nodes may join, and that this
// config does not keep.
type Existing struct {
	step.Self
	Name    string `hpt:"name,required,public" doc:"A bridge device, the address or name of a sysbox_network on this host, or a Docker bridge network."`
	Bridge  string `hpt:"bridge,computed" doc:"Name of the bridge device."`
	CIDR    string `hpt:"cidr,computed" doc:"IPv4 prefix of the network, or empty if it has none."`
	Gateway string `hpt:"gateway,computed" doc:"The host's address on the network, or empty."`
}

// Wire returns the network as a link needs it. The agent does not manage its routing, so NAT is
// always false.
func (e *Existing) Wire() wire.Network {
	cidr, _ := netip.ParsePrefix(e.CIDR)
	return wire.Network{Address: e.Address, CIDR: cidr, Bridge: e.Bridge}
}

// Read implements step.DataSource.
func (e *Existing) Read(ctx context.Context) error {
	bridges, err := wire.Bridges()
	if err != nil {
		return err
	}
	found := named(bridges, e.Name)
	if len(found) == 0 {
		device, err := dockerBridge(ctx, e.Name)
		if err != nil {
			return fmt.Errorf("cannot find network %q: no bridge on this host has that name, and from Docker: %w", e.Name, err)
		}
		found = named(bridges, device)
	}
	switch len(found) {
	case 0:
		return fmt.Errorf("cannot use Docker's network %q: it is not a bridge on this host", e.Name)
	case 1:
	default:
		return fmt.Errorf("cannot tell which network %q is: bridges %s and %s both have that name; give the bridge's own", e.Name, found[0].Name, found[1].Name)
	}
	e.Bridge = found[0].Name
	if cidr := found[0].Network.CIDR; cidr.IsValid() {
		e.CIDR = cidr.String()
	}
	if ip := found[0].HostIP; ip.IsValid() {
		e.Gateway = ip.String()
	}
	return nil
}

func named(bridges []wire.Bridge, name string) []wire.Bridge {
	var found []wire.Bridge
	for _, bridge := range bridges {
		if bridge.Name == name {
			return []wire.Bridge{bridge}
		}
		if address := bridge.Network.Address; address != "" && (address == name || strings.HasSuffix(address, "sysbox_network."+name)) {
			found = append(found, bridge)
		}
	}
	return found
}

// dockerBridge returns what the device of a Docker network would be called.
func dockerBridge(ctx context.Context, name string) (string, error) {
	docker, err := client.New(client.FromEnv)
	if err != nil {
		return "", err
	}
	defer docker.Close()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	found, err := docker.NetworkInspect(ctx, name, client.NetworkInspectOptions{})
	if err != nil {
		return "", err
	}
	return cmp.Or(found.Network.Options["com.docker.network.bridge.name"], fmt.Sprintf("br-%.12s", found.Network.ID)), nil
}
