package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Import adopts an existing container or domain, and assumes that it matches the declaration.
func (n *Node) Import(ctx context.Context, host *step.Host, _ step.Memo, externalID string) error {
	j, err := n.job(ctx, host)
	if err == nil {
		err = j.requireNoReplacement()
	}
	if err != nil {
		return err
	}
	d, err := j.driver()
	if err != nil {
		return err
	}
	found, err := d.Find(ctx, externalID)
	switch {
	case err != nil:
		return err
	case found == nil:
		return fmt.Errorf("%s has nothing with the name or ID %q", j.substrate.Type, externalID)
	case j.have != nil && j.have.ID == found.ID:
		return nil
	case j.have != nil:
		return fmt.Errorf("%s is %s already; destroy that first", n.Address, j.have.Name)
	case found.Owner == ownerOf(host):
		return fmt.Errorf("%s is %s already", found.Name, found.Address)
	case found.Owner != "":
		return fmt.Errorf("%s belongs to an agent with another state folder", found.Name)
	case slices.ContainsFunc(allRecords(host), func(other *record) bool { return other.Baseline.ID == found.ID }):
		return fmt.Errorf("%s has been imported at another address", found.Name)
	}
	adopted := &record{
		Substrate: store(host, j.substrate), Applied: store(host, j.want),
		Baseline: baseline{ID: found.ID, Fingerprint: n.importedFingerprint(host, n.fingerprint(host, j.images)).String(), Imported: true},
	}
	return adopted.save(host, n.Address)
}
