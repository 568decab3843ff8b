package nft

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/nftables"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// A Conn reads and writes the rules of one network namespace. It reads the
// kernel's messages itself: the library skips each expression and attribute
// that it does not know, which would hide an edit.
type Conn struct {
	namespace int
	socket    *netlink.Conn
	chains    []object // of all tables; nil until read
}

// Open connects to the namespace that a descriptor refers to, or with 0 to the
// caller's. The descriptor must outlive the Conn.
func Open(namespace int) (*Conn, error) {
	socket, err := netlink.Dial(unix.NETLINK_NETFILTER, &netlink.Config{NetNS: namespace})
	if err != nil {
		return nil, fmt.Errorf("cannot reach nftables: %w", err)
	}
	return &Conn{namespace: namespace, socket: socket}, nil
}

// Close does not wait, since the kernel may hold a closing netfilter socket for
// an RCU grace period.
func (c *Conn) Close() error {
	go c.socket.Close()
	return nil
}

func deadline() time.Time { return time.Now().Add(time.Minute) }

// An object is a table, chain or rule as the kernel has it.
type object struct {
	family nftables.TableFamily
	attributes
}

// attributes are netlink attributes by type.
type attributes map[uint16][]byte

const typeMask = ^uint16(unix.NLA_F_NESTED | unix.NLA_F_NET_BYTEORDER)

// parse returns no attributes for malformed data, which then equals nothing.
func parse(data []byte) attributes {
	list, _ := netlink.UnmarshalAttributes(data)
	parsed := make(attributes, len(list))
	for _, attribute := range list {
		parsed[attribute.Type&typeMask] = attribute.Data
	}
	return parsed
}

func (a attributes) text(key uint16) string { return strings.TrimRight(string(a[key]), "\x00") }

func (a attributes) number(key uint16) (n uint64) {
	for _, b := range a[key] {
		n = n<<8 | uint64(b)
	}
	return n
}

// get asks for objects. The names are the request's first attributes, which for
// every sort of object are the table and then, for rules, the chain.
func (c *Conn) get(message int, flags netlink.HeaderFlags, family nftables.TableFamily, names ...string) ([]object, error) {
	encoder := netlink.NewAttributeEncoder()
	for i, name := range names {
		encoder.String(uint16(i+1), name)
	}
	data, err := encoder.Encode()
	if err != nil {
		return nil, err
	}
	if err := c.socket.SetDeadline(deadline()); err != nil {
		return nil, err
	}
	for range 10 {
		answers, err := c.socket.Execute(netlink.Message{
			Header: netlink.Header{Type: netlink.HeaderType(unix.NFNL_SUBSYS_NFTABLES<<8 | message), Flags: netlink.Request | flags},
			Data:   append([]byte{byte(family), unix.NFNETLINK_V0, 0, 0}, data...),
		})
		if errors.Is(err, unix.ENOENT) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot read nftables rules: %w; that needs root and a kernel with nf_tables", err)
		}
		if objects, complete := objectsOf(answers); complete {
			return objects, nil
		}
	}
	return nil, errors.New("cannot read nftables rules: another program keeps changing them")
}

func objectsOf(answers []netlink.Message) (objects []object, complete bool) {
	for _, answer := range answers {
		if answer.Header.Flags&netlink.DumpInterrupted != 0 {
			return nil, false
		}
		if len(answer.Data) > 4 {
			objects = append(objects, object{nftables.TableFamily(answer.Data[0]), parse(answer.Data[4:])})
		}
	}
	return objects, true
}

func (c *Conn) allChains() ([]object, error) {
	var err error
	if c.chains == nil {
		c.chains, err = c.get(unix.NFT_MSG_GETCHAIN, netlink.Dump, nftables.TableFamilyUnspecified)
	}
	return c.chains, err
}

// Forget drops what was read, after another program has changed the rules.
func (c *Conn) Forget() { c.chains = nil }

// HasChain reports whether a table, of any family, has a chain with part in its name.
func (c *Conn) HasChain(table, part string) (bool, error) {
	chains, err := c.allChains()
	return slices.ContainsFunc(chains, func(chain object) bool {
		return chain.text(unix.NFTA_CHAIN_TABLE) == table && strings.Contains(chain.text(unix.NFTA_CHAIN_NAME), part)
	}), err
}
