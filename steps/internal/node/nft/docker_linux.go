package nft

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/google/nftables"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	dockerTable = "filter"
	dockerChain = "DOCKER-USER"
)

// Exemptions are the agent's rules in DOCKER-USER, the chain that Docker keeps
// for others' rules. An accept elsewhere does not outweigh Docker's drop.
type Exemptions struct {
	// Label is the comment by which the rules are known.
	Label string
	// First go before the administrator's rules, and Last after them.
	First, Last []Rule
}

func (e Exemptions) labelled(rules []Rule) []Rule {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Comment = e.Label
	}
	return rules
}

// owns looks at the expressions too, where iptables-restore puts a comment.
func (e Exemptions) owns(rule object) bool { return mentions(rule, e.Label) }

func mentions(rule object, text string) bool {
	return bytes.Contains(rule.attributes[unix.NFTA_RULE_USERDATA], []byte(text)) ||
		bytes.Contains(rule.attributes[unix.NFTA_RULE_EXPRESSIONS], []byte(text))
}

// Exempts reports whether the rules are in place, or there is no chain for them.
func (c *Conn) Exempts(e Exemptions) (bool, error) {
	if found, err := c.HasDockerChain(); !found {
		return true, err
	}
	rules, err := c.get(unix.NFT_MSG_GETRULE, netlink.Dump, nftables.TableFamilyIPv4, dockerTable, dockerChain)
	ours := slices.DeleteFunc(rules, func(rule object) bool { return !e.owns(rule) })
	return slices.EqualFunc(e.labelled(slices.Concat(e.First, e.Last)), ours, Rule.equals), err
}

// Exempt replaces the rules that carry the label, and no others.
func (c *Conn) Exempt(e Exemptions) error {
	rules, err := c.get(unix.NFT_MSG_GETRULE, netlink.Dump, nftables.TableFamilyIPv4, dockerTable, dockerChain)
	if err != nil {
		return err
	}
	chain := &nftables.Chain{Table: &nftables.Table{Family: nftables.TableFamilyIPv4, Name: dockerTable}, Name: dockerChain}
	return c.transact(func(batch *nftables.Conn) error {
		var end uint64 // the bare RETURN with which engines before 28 end the chain
		for _, rule := range rules {
			handle := rule.number(unix.NFTA_RULE_HANDLE)
			if e.owns(rule) {
				if err := batch.DelRule(&nftables.Rule{Table: chain.Table, Chain: chain, Handle: handle}); err != nil {
					return err
				}
			} else if end == 0 && NewRule(Count(), Return()).equals(rule) {
				end = handle
			}
		}
		for _, rule := range e.labelled(e.Last) {
			added := rule.in(chain)
			if added.Position = end; end != 0 {
				batch.InsertRule(added)
			} else {
				batch.AddRule(added)
			}
		}
		for _, rule := range slices.Backward(e.labelled(e.First)) {
			batch.InsertRule(rule.in(chain))
		}
		return nil
	})
}

// HasDockerChain reports whether DOCKER-USER exists.
func (c *Conn) HasDockerChain() (bool, error) {
	chains, err := c.allChains()
	return slices.ContainsFunc(chains, func(chain object) bool {
		return chain.family == nftables.TableFamilyIPv4 && chain.text(unix.NFTA_CHAIN_TABLE) == dockerTable &&
			chain.text(unix.NFTA_CHAIN_NAME) == dockerChain
	}), err
}

// ForwardDrop names a chain, other than Docker's, whose policy drops forwarded
// IPv4 packets and in whose table no rule mentions device. It may return "".
func (c *Conn) ForwardDrop(device string) (string, error) {
	docker, err := c.HasDockerChain()
	if err != nil {
		return "", err
	}
	for _, chain := range c.chains {
		table, ipv4 := chain.text(unix.NFTA_CHAIN_TABLE), chain.family == nftables.TableFamilyIPv4
		if !ipv4 && chain.family != nftables.TableFamilyINet || docker && ipv4 && table == dockerTable ||
			parse(chain.attributes[unix.NFTA_CHAIN_HOOK]).number(unix.NFTA_HOOK_HOOKNUM) != unix.NF_INET_FORWARD ||
			chain.number(unix.NFTA_CHAIN_POLICY) != uint64(nftables.ChainPolicyDrop) {
			continue
		}
		rules, err := c.get(unix.NFT_MSG_GETRULE, netlink.Dump, chain.family, table)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(rules, func(rule object) bool { return mentions(rule, device) }) {
			return fmt.Sprintf("chain %s of table %s", chain.text(unix.NFTA_CHAIN_NAME), table), nil
		}
	}
	return "", nil
}
