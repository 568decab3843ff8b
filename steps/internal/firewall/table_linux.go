package firewall

import (
	"github.com/google/nftables"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
)

// digestOfTable returns "" if the kernel does not have the table.
func digestOfTable() (string, error) {
	conn, err := nft.Open(0)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.Digest(nftables.TableFamilyINet, tableName)
}
