package nft

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/google/nftables"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// Digest identifies what a table without sets or counters holds, or is "" if there is no
// such table. It is for one that nft(8) has loaded, whose expressions are nft's own choice.
func (c *Conn) Digest(family nftables.TableFamily, name string) (string, error) {
	tables, err := c.get(unix.NFT_MSG_GETTABLE, 0, family, name)
	if err != nil || len(tables) == 0 {
		return "", err
	}
	chains, err := c.get(unix.NFT_MSG_GETCHAIN, netlink.Dump, family)
	if err != nil {
		return "", err
	}
	rules, err := c.get(unix.NFT_MSG_GETRULE, netlink.Dump, family, name)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	add := func(o object, keys ...uint16) {
		for _, key := range keys {
			fmt.Fprintf(sum, "%d:%s", len(o.attributes[key]), o.attributes[key])
		}
	}
	add(tables[0], unix.NFTA_TABLE_FLAGS)
	for _, chain := range chains {
		if chain.text(unix.NFTA_CHAIN_TABLE) == name {
			add(chain, unix.NFTA_CHAIN_NAME, unix.NFTA_CHAIN_HOOK, unix.NFTA_CHAIN_POLICY, unix.NFTA_CHAIN_TYPE)
		}
	}
	for _, rule := range rules {
		add(rule, unix.NFTA_RULE_CHAIN, unix.NFTA_RULE_EXPRESSIONS)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
