package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// checkHostFirewall speaks up about rules that would cut the network's traffic
// and that the agent must not, or cannot, change.
func (b *bridge) checkHostFirewall() error {
	if filtered, err := b.ns.setting("bridge/bridge-nf-call-iptables"); err != nil || !b.NAT && filtered != "1" {
		return err
	}
	if drops, err := legacyDrops(); err != nil {
		return fmt.Errorf("cannot read the iptables-legacy rules: %w", err)
	} else if drops {
		return fmt.Errorf("cannot pass the network's traffic: the FORWARD chain of iptables-legacy drops it; "+
			"switch to iptables-nft, or run `iptables-legacy -I FORWARD -i %[1]s+ -j ACCEPT` and `iptables-legacy -I FORWARD -o %[1]s+ -j ACCEPT` at each boot", bridgePrefix)
	}
	rules, err := b.ns.nft()
	if err != nil {
		return err
	}
	chain, err := rules.ForwardDrop(bridgePrefix)
	if chain != "" && !b.pass.applying {
		b.pass.Host.Warn(fmt.Sprintf(`%s drops forwarded packets; accept those from and to "%s*" there`, chain, bridgePrefix))
	}
	return err
}

// The layout of linux/netfilter_ipv4/ip_tables.h on 64-bit machines.
const (
	legacyGetInfo, legacyGetEntries = 64, 65

	legacyInfoSize     = 84
	legacyForwardEnd   = 56 + 4*unix.NF_INET_FORWARD // in ipt_getinfo: the offset of the chain's policy
	legacyTableSize    = 80
	legacyHeader       = 40 // of ipt_get_entries
	legacyTargetOffset = 88 // in ipt_entry
	legacyVerdict      = 32 // in xt_standard_target
	legacyDrop         = -1
)

// legacyDrops reports whether iptables-legacy has the FORWARD policy DROP and
// no rule about the agent's bridges.
func legacyDrops() (bool, error) {
	// Asking for a table that is not listed would create it.
	names, err := os.ReadFile("/proc/thread-self/net/ip_tables_names")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	} else if err != nil || !slices.Contains(strings.Fields(string(names)), "filter") {
		return false, err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false, err
	}
	defer unix.Close(socket)
	info := make([]byte, legacyInfoSize)
	if err := legacyGet(socket, legacyGetInfo, info); err != nil {
		return false, err
	}
	order := binary.NativeEndian
	size := order.Uint32(info[legacyTableSize:])
	table := make([]byte, legacyHeader+int(size))
	order.PutUint32(table[32:], size)
	if err := legacyGet(socket, legacyGetEntries, table); err != nil {
		return false, err
	}
	policy := table[legacyHeader+int(order.Uint32(info[legacyForwardEnd:])):]
	target := policy[order.Uint16(policy[legacyTargetOffset:]):]
	return int32(order.Uint32(target[legacyVerdict:])) == legacyDrop && !bytes.Contains(table, []byte(bridgePrefix)), nil
}

func legacyGet(socket, option int, buffer []byte) error {
	copy(buffer, "filter")
	size := uint32(len(buffer))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(socket), unix.IPPROTO_IP, uintptr(option),
		uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return errno
	}
	return nil
}
