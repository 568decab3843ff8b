package libvirt

import (
	"context"
	"fmt"

	rpc "github.com/digitalocean/go-libvirt"
)

// keepsTPM is the first libvirt version that can undefine a domain and keep its TPM state. A
// retained disk may be unreadable without that state.
const keepsTPM = 8_009_000

// requireTPMKept refuses a domain that could not be undefined without losing its TPM state.
func (d *Driver) requireTPMKept(ctx context.Context, m *domain) error {
	var version uint64
	err := d.call(ctx, "read libvirt's version", func(api *rpc.Libvirt) (err error) {
		version, err = api.ConnectGetLibVersion()
		return err
	})
	if err == nil && m.losesTPM(version) {
		return fmt.Errorf("libvirt before 8.9 would delete the state of the TPM of %s, without which its disk may be unreadable; "+
			`give the TPM's backend persistent_state="yes" with "virsh edit"`, m.Name)
	}
	return err
}

func (m *domain) losesTPM(libvirtVersion uint64) bool {
	if libvirtVersion >= keepsTPM || m.Devices == nil {
		return false
	}
	for _, tpm := range m.Devices.TPMs {
		if tpm.Backend != nil && tpm.Backend.Emulator != nil && tpm.Backend.Emulator.PersistentState != "yes" {
			return true
		}
	}
	return false
}
