// Package sockets reads which sockets processes hold, from the tables that proc(5) describes.
package sockets

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// HeldBy returns the inodes of the sockets that a process has open, given its folder in /proc.
func HeldBy(process string) (map[string]bool, error) {
	descriptors, err := os.ReadDir(process + "/fd")
	held := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(process + "/fd/" + descriptor.Name()) // it may have been closed since
		if inode, ok := strings.CutPrefix(target, "socket:["); ok {
			held[strings.TrimSuffix(inode, "]")] = true
		}
	}
	return held, err
}

// Listening returns the TCP addresses on which these processes listen in our network namespace.
func Listening(processes []string) (addresses []netip.AddrPort) {
	held := map[string]bool{}
	for _, process := range processes {
		inodes, _ := HeldBy(process) // it may have ended since
		maps.Copy(held, inodes)
	}
	const listen = "0A"
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile("/proc/self/net/" + table) // a host without IPv6 lacks one
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 9 && fields[3] == listen && held[fields[9]] {
				addresses = append(addresses, ParseAddress(fields[1]))
			}
		}
	}
	return addresses
}

// ParseAddress reads "0100007F:0016": 32-bit words in the host's byte order, and a port.
func ParseAddress(text string) netip.AddrPort {
	words, portText, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(words)
	for at := 0; at+4 <= len(raw); at += 4 {
		binary.NativeEndian.PutUint32(raw[at:], binary.BigEndian.Uint32(raw[at:]))
	}
	address, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return netip.AddrPortFrom(address, uint16(port))
}
