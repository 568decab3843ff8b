package libvirt

import (
	"context"

	rpc "github.com/digitalocean/go-libvirt"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// Destroy deletes no file of a domain that was imported.
func (d *Driver) Destroy(ctx context.Context, node *driver.Node) error {
	m, err := d.byID(ctx, node.ID)
	if m == nil {
		return err
	}
	if err := d.stop(ctx, node.ID); err != nil {
		return err
	}
	if err := d.undefine(ctx, m); err != nil || m.labels.Owner != d.Owner {
		return err
	}
	return d.retire(d.folderOf(m.labels.Address))
}

// keepsTPM is the first libvirt version that can undefine a domain and keep its TPM state. A
// retained disk may be unreadable without that state.
const keepsTPM = 8_009_000

func (d *Driver) undefine(ctx context.Context, m *domain) error {
	flags := rpc.DomainUndefineManagedSave | rpc.DomainUndefineSnapshotsMetadata | rpc.DomainUndefineCheckpointsMetadata
	if m.labels.Owner == d.Owner {
		flags |= rpc.DomainUndefineNvram
	} else {
		flags |= rpc.DomainUndefineKeepNvram
	}
	err := d.call(ctx, "remove the domain", func(api *rpc.Libvirt) error {
		version, err := api.ConnectGetLibVersion()
		if err != nil {
			return err
		}
		if version >= keepsTPM {
			flags |= rpc.DomainUndefineKeepTpm
		}
		return api.DomainUndefineFlags(m.ref, flags)
	})
	if rpc.IsNotFound(err) {
		return nil
	}
	return err
}
