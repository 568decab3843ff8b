package facts

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// readLinks asks the kernel twice, however many interfaces there are. Package
// net would fetch every address again for each of them.
func readLinks() ([]link, error) {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	defer unix.Close(socket)

	addresses := map[int][]netip.Prefix{}
	err = dump(socket, unix.RTM_GETADDR, unix.SizeofIfAddrmsg, func(header []byte, attributes *attributeTable) {
		own := attributes[unix.IFA_LOCAL] // on a point-to-point link, IFA_ADDRESS is the peer's
		if own == nil {
			own = attributes[unix.IFA_ADDRESS]
		}
		if address, ok := netip.AddrFromSlice(own); ok {
			addresses[indexIn(header)] = append(addresses[indexIn(header)], netip.PrefixFrom(address, int(header[1])))
		}
	})
	if err != nil {
		return nil, err
	}
	var links []link
	err = dump(socket, unix.RTM_GETLINK, unix.SizeofIfInfomsg, func(header []byte, attributes *attributeTable) {
		l := link{addresses: addresses[indexIn(header)]}
		l.Name = unix.ByteSliceToString(attributes[unix.IFLA_IFNAME])
		if mtu := attributes[unix.IFLA_MTU]; len(mtu) == 4 {
			l.MTU = int(binary.NativeEndian.Uint32(mtu))
		}
		// Loopback's address is all zeros, and a tunnel's is an IP address.
		if mac := attributes[unix.IFLA_ADDRESS]; len(bytes.Trim(mac, "\x00")) > 0 && len(mac) != 4 && len(mac) != 16 {
			l.HardwareAddr = bytes.Clone(mac)
		}
		links = append(links, l)
	})
	return links, err
}

// indexIn returns the interface's index from an ifaddrmsg or an ifinfomsg.
func indexIn(header []byte) int { return int(binary.NativeEndian.Uint32(header[4:])) }

// An attributeTable holds the attributes of a message by type, up to the last that is needed.
type attributeTable [unix.IFLA_MTU + 1][]byte

// dump calls each for every message of a listing, out of one reused buffer.
// syscall.NetlinkRIB would spend longer growing its result than the kernel takes.
func dump(socket int, kind uint16, headerSize int, each func([]byte, *attributeTable)) error {
	request := make([]byte, unix.NLMSG_HDRLEN+headerSize)
	binary.NativeEndian.PutUint32(request, uint32(len(request)))
	binary.NativeEndian.PutUint16(request[4:], kind)
	binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	if err := unix.Sendto(socket, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	buffer, attributes := make([]byte, 32<<10), new(attributeTable)
	for {
		size, err := unix.Read(socket, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:size])
		if err != nil {
			return err
		}
		for _, message := range messages {
			if message.Header.Type == unix.NLMSG_DONE || message.Header.Type == unix.NLMSG_ERROR {
				return status(message.Data)
			}
			if len(message.Data) >= headerSize {
				attributes.read(message.Data[headerSize:])
				each(message.Data, attributes)
			}
		}
	}
}

// status reads the negated errno that ends a listing.
func status(data []byte) error {
	if len(data) < 4 || binary.NativeEndian.Uint32(data) == 0 {
		return nil
	}
	return unix.Errno(-binary.NativeEndian.Uint32(data))
}

func (t *attributeTable) read(data []byte) {
	*t = attributeTable{}
	for len(data) >= unix.SizeofRtAttr {
		size, kind := int(binary.NativeEndian.Uint16(data)), int(binary.NativeEndian.Uint16(data[2:]))
		if size < unix.SizeofRtAttr || size > len(data) {
			return
		}
		if kind < len(t) {
			t[kind] = data[unix.SizeofRtAttr:size]
		}
		data = data[min((size+unix.RTA_ALIGNTO-1)&^(unix.RTA_ALIGNTO-1), len(data)):]
	}
}
