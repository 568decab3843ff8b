package nft

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// Drift returns "" if the tables are as declared. Otherwise it returns what is
// there instead: "absent" if none of them exists, or else "different".
func (c *Conn) Drift(tables ...Table) (string, error) {
	same, some := true, false
	for _, table := range tables {
		found, err := c.get(unix.NFT_MSG_GETTABLE, 0, table.Family, table.Name)
		if err != nil {
			return "", err
		}
		if len(found) == 0 {
			same = same && len(table.Chains) == 0
			continue
		}
		some = true
		equal, err := c.matches(table)
		if err != nil {
			return "", err
		}
		// The flag that matters is dormant, which turns a whole table off.
		same = same && equal && len(table.Chains) > 0 && found[0].number(unix.NFTA_TABLE_FLAGS) == 0
	}
	switch {
	case same:
		return "", nil
	case some:
		return "different", nil
	}
	return "absent", nil
}

func (c *Conn) matches(table Table) (bool, error) {
	all, err := c.allChains()
	if err != nil {
		return false, err
	}
	chains := map[string]object{}
	for _, chain := range all {
		if chain.family == table.Family && chain.text(unix.NFTA_CHAIN_TABLE) == table.Name {
			chains[chain.text(unix.NFTA_CHAIN_NAME)] = chain
		}
	}
	list, err := c.get(unix.NFT_MSG_GETRULE, netlink.Dump, table.Family, table.Name)
	if err != nil {
		return false, err
	}
	rules := map[string][]object{}
	for _, rule := range list {
		chain := rule.text(unix.NFTA_RULE_CHAIN)
		rules[chain] = append(rules[chain], rule)
	}
	for _, want := range table.Chains {
		got, ok := chains[want.Name]
		if !ok || !want.equals(got) || !slices.EqualFunc(want.Rules, rules[want.Name], Rule.equals) {
			return false, nil
		}
	}
	return len(chains) == len(table.Chains), nil
}

func (c Chain) equals(got object) bool {
	hook := parse(got.attributes[unix.NFTA_CHAIN_HOOK])
	if c.Hook == nil || len(hook) == 0 {
		return c.Hook == nil && len(hook) == 0
	}
	return hook.number(unix.NFTA_HOOK_HOOKNUM) == uint64(*c.Hook) &&
		int32(hook.number(unix.NFTA_HOOK_PRIORITY)) == int32(c.Priority) &&
		got.number(unix.NFTA_CHAIN_POLICY) == uint64(c.policy()) &&
		got.text(unix.NFTA_CHAIN_TYPE) == string(c.kind())
}

func (r Rule) equals(got object) bool {
	list, err := netlink.UnmarshalAttributes(got.attributes[unix.NFTA_RULE_EXPRESSIONS])
	return err == nil && bytes.Equal(r.userData(), got.attributes[unix.NFTA_RULE_USERDATA]) &&
		slices.EqualFunc(r.Exprs, list, func(want expr.Any, element netlink.Attribute) bool {
			return sameExpr(got.family, want, parse(element.Data))
		})
}

func sameExpr(family nftables.TableFamily, want expr.Any, got attributes) bool {
	encoded, err := expr.Marshal(byte(family), want)
	if err != nil {
		return false
	}
	wanted := parse(encoded)
	if wanted.text(unix.NFTA_EXPR_NAME) != got.text(unix.NFTA_EXPR_NAME) {
		return false
	}
	data := parse(got[unix.NFTA_EXPR_DATA])
	switch want.(type) {
	case *expr.Counter:
		return true
	case *expr.NAT: // the kernel adds a flag that says no more than that there is an address
		flags := uint32(data.number(unix.NFTA_NAT_FLAGS)) &^ unix.NF_NAT_RANGE_MAP_IPS
		data[unix.NFTA_NAT_FLAGS] = binary.BigEndian.AppendUint32(nil, flags)
	}
	return sameAttributes(wanted[unix.NFTA_EXPR_DATA], data)
}

// sameAttributes takes a missing attribute for zero, since the kernel and the
// library differ in which zeros they spell out. Only the library marks nesting.
func sameAttributes(want []byte, rest attributes) bool {
	wanted, err := netlink.UnmarshalAttributes(want)
	if err != nil {
		return false
	}
	for _, attribute := range wanted {
		data, present := rest[attribute.Type&typeMask]
		delete(rest, attribute.Type&typeMask)
		switch {
		case bytes.Equal(attribute.Data, data):
		case !present && isZero(attribute.Data):
		case attribute.Type&unix.NLA_F_NESTED != 0 && sameAttributes(attribute.Data, parse(data)):
		default:
			return false
		}
	}
	for _, data := range rest {
		if !isZero(data) {
			return false
		}
	}
	return true
}

func isZero(data []byte) bool { return len(bytes.Trim(data, "\x00")) == 0 }
