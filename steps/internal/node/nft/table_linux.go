package nft

import (
	"errors"
	"fmt"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/userdata"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// A Table is wholly the agent's. One without chains must not exist.
type Table struct {
	Family nftables.TableFamily
	Name   string
	Chains []Chain
}

// A Chain without a Hook is reached only by jumps.
type Chain struct {
	Name     string
	Hook     *nftables.ChainHook
	Priority nftables.ChainPriority
	NAT      bool
	// Drops makes drop the policy.
	Drops bool
	Rules []Rule
}

// A Rule is matches and statements, in order.
type Rule struct {
	Exprs   Exprs
	Comment string
}

// Exprs is a part of a rule.
type Exprs = []expr.Any

// NewRule joins parts into a rule.
func NewRule(parts ...Exprs) Rule {
	var rule Rule
	for _, part := range parts {
		rule.Exprs = append(rule.Exprs, part...)
	}
	return rule
}

func (c Chain) kind() nftables.ChainType {
	if c.NAT {
		return nftables.ChainTypeNAT
	}
	return nftables.ChainTypeFilter
}

func (c Chain) policy() nftables.ChainPolicy {
	if c.Drops {
		return nftables.ChainPolicyDrop
	}
	return nftables.ChainPolicyAccept
}

func (r Rule) in(chain *nftables.Chain) *nftables.Rule {
	return &nftables.Rule{Table: chain.Table, Chain: chain, Exprs: r.Exprs, UserData: r.userData()}
}

func (r Rule) userData() []byte {
	if r.Comment == "" {
		return nil
	}
	return userdata.AppendString(nil, userdata.TypeComment, r.Comment)
}

// Replace makes the tables what they are declared to be, all or none.
func (c *Conn) Replace(tables ...Table) error {
	return c.transact(func(batch *nftables.Conn) error {
		for _, table := range tables {
			table.replace(batch)
		}
		return nil
	})
}

func (t Table) replace(batch *nftables.Conn) {
	table := &nftables.Table{Family: t.Family, Name: t.Name}
	batch.AddTable(table) // deleting a missing table would fail the transaction
	batch.DelTable(table)
	if len(t.Chains) == 0 {
		return
	}
	batch.AddTable(table)
	for _, c := range t.Chains {
		chain := &nftables.Chain{Table: table, Name: c.Name}
		if c.Hook != nil {
			chain.Hooknum, chain.Priority, chain.Type, chain.Policy = c.Hook, &c.Priority, c.kind(), new(c.policy())
		}
		batch.AddChain(chain)
	}
	for _, c := range t.Chains {
		for _, rule := range c.Rules {
			batch.AddRule(rule.in(&nftables.Chain{Table: table, Name: c.Name}))
		}
	}
}

// transact writes through a socket of its own, since a failed transaction
// leaves answers behind.
func (c *Conn) transact(fill func(*nftables.Conn) error) error {
	c.Forget()
	batch, err := nftables.New(nftables.WithNetNSFd(c.namespace), nftables.WithSockOptions(growBuffers))
	if err == nil {
		err = fill(batch)
	}
	if err == nil {
		err = batch.Flush()
	}
	// The library joins one error for each refused message; the first is the cause.
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return fmt.Errorf("the kernel refused the nftables rules: %w", errno)
	}
	return err
}

// growBuffers lets a transaction of any likely size, and an answer to each of its
// messages, fit the socket. The sizes are limits and allocate nothing.
func growBuffers(socket *netlink.Conn) error {
	const size = 256 << 20
	if err := socket.SetWriteBuffer(size); err != nil {
		return err
	}
	if err := socket.SetReadBuffer(size); err != nil {
		return err
	}
	return socket.SetDeadline(deadline())
}
