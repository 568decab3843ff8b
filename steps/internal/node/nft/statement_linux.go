package nft

import (
	"encoding/binary"
	"net/netip"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// Statements spell out the values that the kernel would fill in, so that they
// read back as they were written.

// Accept ends a packet's way through one base chain.
func Accept() Exprs { return Exprs{&expr.Verdict{Kind: expr.VerdictAccept}} }

// Drop discards a packet.
func Drop() Exprs { return Exprs{&expr.Verdict{Kind: expr.VerdictDrop}} }

// Return goes back to the last Jump.
func Return() Exprs { return Exprs{&expr.Verdict{Kind: expr.VerdictReturn}} }

// Jump calls a chain.
func Jump(chain string) Exprs { return Exprs{&expr.Verdict{Kind: expr.VerdictJump, Chain: chain}} }

// Goto goes on in a chain, and does not come back.
func Goto(chain string) Exprs { return Exprs{&expr.Verdict{Kind: expr.VerdictGoto, Chain: chain}} }

// Reject answers "port unreachable".
func Reject() Exprs {
	return Exprs{&expr.Reject{Type: unix.NFT_REJECT_ICMPX_UNREACH, Code: unix.NFT_REJECT_ICMPX_PORT_UNREACH}}
}

// Reset rejects a TCP packet with a reset, which every client takes as final.
func Reset() Exprs { return Exprs{&expr.Reject{Type: unix.NFT_REJECT_TCP_RST}} }

// Count counts packets and bytes. The figures are never drift.
func Count() Exprs { return Exprs{&expr.Counter{}} }

// Log writes up to ten packets a second to the kernel's log. It ends its rule
// for the others, so the verdict needs a rule of its own.
func Log(prefix string) Exprs {
	return Exprs{
		&expr.Limit{Type: expr.LimitTypePkts, Rate: 10, Unit: expr.LimitTimeSecond, Burst: 10},
		&expr.Log{Key: 1<<unix.NFTA_LOG_PREFIX | 1<<unix.NFTA_LOG_LEVEL, Level: expr.LogLevelInfo, Data: []byte(prefix)},
	}
}

// NoTrack hides a packet from conntrack, and so from NAT, unless it has a zone.
func NoTrack() Exprs { return Exprs{&expr.Notrack{}} }

// SetZone has a packet tracked apart from the host's own connections.
func SetZone(zone uint16) Exprs {
	return Exprs{
		&expr.Immediate{Register: 1, Data: binary.NativeEndian.AppendUint16(nil, zone)},
		&expr.Ct{Register: 1, SourceRegister: true, Key: expr.CtKeyZONE},
	}
}

// Masquerade gives a connection the address of the device by which it leaves.
func Masquerade() Exprs { return Exprs{&expr.Masq{}} }

// Redirect translates a connection's destination.
func Redirect(ip netip.Addr, port uint16) Exprs {
	return Exprs{
		&expr.Immediate{Register: 1, Data: ip.AsSlice()},
		&expr.Immediate{Register: 2, Data: big(port)},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegAddrMax: 1,
			RegProtoMin: 2, RegProtoMax: 2, Specified: true},
	}
}

// SkipNAT translates an address to itself, so that no later NAT rule applies.
func SkipNAT(side Side) Exprs {
	kind := expr.NATTypeSourceNAT
	if side == Destination {
		kind = expr.NATTypeDestNAT
	}
	return Exprs{address(side), &expr.NAT{Type: kind, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegAddrMax: 1}}
}
