package libvirt_test

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/libvirt"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/libvirttest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// No system boots here: the disk is blank.
func TestWhatWasDoneWithVirshIsRespected(t *testing.T) {
	t.Parallel()
	daemon := libvirttest.Enter(t)
	if daemon == nil {
		return
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, host := t.Context(), steptest.NewHost(t)
	host.StateDir = t.TempDir()
	image := filepath.Join(host.StateDir, "blank.qcow2")
	host.Sh(`qemu-img create -q -f qcow2 "$1" 8M`, image)
	blank, err := os.ReadFile(image)
	must(err)
	d, err := libvirt.Open(driver.Options{Substrate: driver.Substrate{URI: daemon.URI, DomainType: "qemu"}, Owner: "test", Host: host.Host})
	must(err)
	defer d.Close()

	const address = "sysbox_node.vm"
	link := wire.Link{
		Name: "lan", Network: wire.Network{Address: "sysbox_network.lan", CIDR: netip.MustParsePrefix("10.72.0.0/24")},
		IP: netip.MustParsePrefix("10.72.0.10/24"), MAC: []byte{2, 0, 0, 0, 0, 1},
	}
	spec := driver.Spec{
		Address: address, Name: driver.Name("test", address), Memory: 32 << 20, Wiring: wire.Node{Address: address, Links: []wire.Link{link}},
		Image: driver.Image{ID: fmt.Sprintf("%x", sha256.Sum256(blank)), Path: image, Architecture: "amd64"},
	}
	plan, err := wire.CheckNetwork(host.Host, link.Network)
	must(err)
	must(plan.Apply(ctx))
	plan, err = wire.CheckTaps(host.Host, spec.Wiring, -1)
	must(err)
	must(plan.Apply(ctx))
	node, err := d.Create(ctx, spec)
	must(err)
	node, err = d.Start(ctx, node, spec)
	must(err)
	virsh := func(script string) string {
		t.Helper()
		return daemon.Sh("u=" + node.ID + "; " + script)
	}

	t.Log("A guest that is restored from a managed save has yet to get its new address.")
	virsh("virsh managedsave $u")
	spec.Wiring.Links[0].IP = netip.MustParsePrefix("10.72.0.11/24")
	node, err = d.Start(ctx, node, spec)
	must(err)
	diffs, err := d.Compare(ctx, node, spec)
	if err != nil || !node.Running || !slices.ContainsFunc(diffs, func(diff step.Diff) bool { return diff.Field == "links" }) {
		t.Errorf("got %+v with the differences %+v, %v; want a running node with other links", node, diffs, err)
	}

	t.Log("One that is paused for a dump, which here lasts until its pipe is read, needs no start.")
	virsh(`mkfifo /tmp/dump; (exec 3<>/tmp/dump; virsh dump --memory-only $u /tmp/dump) >/dev/null 2>&1 &
		timeout 120 sh -c "until virsh domstate $u | grep -q paused; do sleep 0.1; done"`)
	if found, err := d.Inspect(ctx, address); err != nil || found == nil || !found.Running {
		t.Errorf("found %+v, %v; want a running node", found, err)
	}
	virsh("cat /tmp/dump >/dev/null 2>&1 & virsh destroy $u")

	t.Log("One that is put back has its autostart flag.")
	virsh("virsh autostart $u")
	must(d.MoveToStandby(ctx, node, address))
	must(d.RestoreStandby(ctx, address))
	if got := virsh("virsh list --all --autostart --uuid; find " + libvirttest.Images + " -name aside"); got != node.ID {
		t.Errorf("got %q, want the domain %s with autostart and nothing aside", got, node.ID)
	}

	t.Log("The state of a TPM outlasts its domain. Of swtpm, a definition needs only the list of features.")
	virsh(`cd /usr/bin; printf '#!/bin/sh\necho %s\n' \''{"features":["tpm-2.0"]}'\' | tee swtpm swtpm_setup swtpm_ioctl; chmod +x swtpm*`)
	virsh(`virsh dumpxml $u | sed 's,</devices>,<tpm><backend type="emulator" version="2.0"/></tpm>&,' | virsh define /dev/stdin
		mkdir -p /var/lib/libvirt/swtpm/$u/tpm2`)
	must(d.Destroy(ctx, node))
	virsh("ls /var/lib/libvirt/swtpm/$u/tpm2")
}
