package wire

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
)

// EnsureTables makes nftables tables match their declaration, in one transaction.
func (s *Namespace) EnsureTables(p *Pass, field string, tables ...nft.Table) error {
	found, err := s.tableDrift(p, field, tables...)
	if err != nil || found == "" {
		return err
	}
	to := "as declared"
	if !anyWanted(tables) {
		found, to = "present", "absent"
	}
	return p.Fix(field, found, to, func() error { return s.rules.Replace(tables...) })
}

func anyWanted(tables []nft.Table) bool {
	return slices.ContainsFunc(tables, func(table nft.Table) bool { return len(table.Chains) > 0 })
}

// tableDrift says how tables differ from their declaration. If they do not, the daemon goes on comparing them.
func (s *Namespace) tableDrift(p *Pass, field string, tables ...nft.Table) (string, error) {
	rules, err := s.nft()
	if err != nil {
		return "", err
	}
	found, err := rules.Drift(tables...)
	s.monitor(p, tables[0].Name+" "+field, err == nil && found == "" && anyWanted(tables), func(rules *nft.Conn) bool {
		found, _ := rules.Drift(tables...)
		return found == ""
	})
	return found, err
}

// monitor has the daemon start a run once intact fails for the namespace's rules or, unless on is
// set, no longer. An error is left for the next regular run to report.
func (s *Namespace) monitor(p *Pass, key string, on bool, intact func(*nft.Conn) bool) {
	if p.Host.Monitor == nil {
		return
	}
	if key = "nftables " + key; !on {
		p.Host.Monitor(key, nil)
		return
	}
	path := s.path
	p.Host.Monitor(key, func() bool {
		namespace := 0
		if path != "" {
			handle, err := netns.GetFromPath(path)
			if err != nil {
				return true
			}
			defer handle.Close()
			namespace = int(handle)
		}
		rules, err := nft.Open(namespace)
		if err != nil {
			return true
		}
		defer rules.Close()
		return intact(rules)
	})
}

// setting reads a file below /proc/sys/net. It returns "" for one that the
// kernel lacks, as it does those of IPv6 when that is turned off.
func (s *Namespace) setting(name string) (value string, err error) {
	err = s.enter(func() error {
		data, err := os.ReadFile("/proc/sys/net/" + name)
		value = strings.TrimSpace(string(data))
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return value, err
}

func (s *Namespace) set(name, value string) error {
	err := s.enter(func() error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0o644) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// ensureSetting sets the first of values unless the setting has one of them.
func (s *Namespace) ensureSetting(p *Pass, name string, values ...string) error {
	found, err := s.setting(name)
	if err != nil || found == "" || slices.Contains(values, found) {
		return err
	}
	return p.Fix("net."+strings.ReplaceAll(name, "/", "."), found, values[0], func() error { return s.set(name, values[0]) })
}

func ipv4Setting(device, name string) string { return "ipv4/conf/" + device + "/" + name }

func noIPv6(device string) string { return "ipv6/conf/" + device + "/disable_ipv6" }

func (s *Namespace) ensureUp(p *Pass, field string, device netlink.Link) error {
	if device.Attrs().Flags&net.FlagUp != 0 {
		return nil
	}
	return p.Fix(field, "down", "up", func() error { return s.handle.LinkSetUp(device) })
}

func (s *Namespace) ensureMAC(p *Pass, field string, device netlink.Link, mac net.HardwareAddr) error {
	found := device.Attrs().HardwareAddr
	if slices.Equal(found, mac) {
		return nil
	}
	return p.Fix(field, found.String(), mac.String(), func() error { return s.handle.LinkSetHardwareAddr(device, mac) })
}

// ensureAddresses gives a device the address want, if that is valid, and takes
// away those others that are stale.
func (s *Namespace) ensureAddresses(p *Pass, field string, device netlink.Link, want netip.Prefix, stale func(netip.Prefix) bool) error {
	addresses, err := s.addresses()
	if err != nil {
		return fmt.Errorf("cannot read addresses: %w", err)
	}
	var old []netlink.Addr
	from, to, missing := "none", "none", want.IsValid()
	for _, address := range addresses {
		switch found := toPrefix(address.IPNet); {
		case address.LinkIndex != device.Attrs().Index:
		case found == want:
			missing = false
		case stale(found):
			old, from = append(old, address), found.String()
		}
	}
	if !missing && len(old) == 0 {
		return nil
	}
	if want.IsValid() {
		to = want.String()
	}
	return p.Fix(field, from, to, func() error {
		// Otherwise the first address of a subnet takes all later ones with it.
		if err := s.set(ipv4Setting(device.Attrs().Name, "promote_secondaries"), "1"); err != nil {
			return err
		}
		for _, address := range old {
			if err := s.handle.AddrDel(device, &address); err != nil {
				return err
			}
		}
		if !missing {
			return nil
		}
		return s.handle.AddrAdd(device, &netlink.Addr{IPNet: toNet(want)})
	})
}

// remove deletes a device, which a dying namespace may be taking with it.
func (s *Namespace) remove(device netlink.Link) error {
	if err := s.handle.LinkDel(device); err != nil && !errors.Is(err, unix.ENODEV) {
		return err
	}
	return s.reload()
}

// inOrder runs parts until one fails.
func inOrder(parts ...func() error) error {
	for _, part := range parts {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}
