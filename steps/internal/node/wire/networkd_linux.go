package wire

import (
	"context"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

// The name sorts before any other, since the first file that matches a device decides.
const (
	networkdFile  = "/run/systemd/network/00-hpt-agent.network"
	networkdState = "/run/systemd/netif/state"
	unmanaged     = "# Written by hpt-agent.\n[Match]\nName=" + bridgePrefix + "* " + vethPrefix + "* " + tapPrefix + "* " + DialPortPrefix + "*\n\n[Link]\nUnmanaged=yes\n"
)

// ensureUnmanaged has systemd-networkd leave the agent's devices alone. With a broad match,
// such as Type=ether, it would take each new link off its bridge.
func ensureUnmanaged(p *Pass) error {
	if !networkdSeesUs() {
		return nil
	}
	if text, _ := os.ReadFile(networkdFile); string(text) == unmanaged {
		return nil
	}
	return p.Fix("systemd-networkd", "may manage the links", "leaves them alone", func() error {
		err := os.MkdirAll(filepath.Dir(networkdFile), 0o755)
		if err == nil {
			err = hostfs.WriteFile(networkdFile, []byte(unmanaged), 0o644, hostfs.Unsynced)
		}
		if err != nil {
			return err
		}
		// A networkd that is stopped reads the file when it starts.
		if output, err := p.Host.Proc.Run(context.Background(), proc.Command{Argv: []string{"networkctl", "reload"}}); err != nil {
			p.Host.Warn("cannot have systemd-networkd read " + networkdFile + ": " + err.Error() + proc.Quote(output))
		}
		return nil
	})
}

// networkdSeesUs reports whether networkd has run since the boot, in the agent's network namespace.
func networkdSeesUs() bool {
	_, err := os.Stat(networkdState)
	return err == nil && inSystemNamespace()
}

// inSystemNamespace reports whether the agent shares its network namespace with the host's services.
func inSystemNamespace() bool {
	systems, _ := os.Readlink("/proc/1/ns/net")
	ours, _ := os.Readlink("/proc/self/ns/net")
	return systems == ours
}
