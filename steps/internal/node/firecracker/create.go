package firecracker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
)

// Preflight also builds the machine's folder in a staging area, for Create to move into place. Only
// that shows whether the image is usable and the disk has room.
func (d *Driver) Preflight(ctx context.Context, spec driver.Spec) error {
	_, err := d.stage(ctx, spec)
	return err
}

// Create implements driver.Driver.
func (d *Driver) Create(ctx context.Context, spec driver.Spec) (*driver.Node, error) {
	taken := filepath.Join(d.Dir, machinesDir, spec.Name)
	if _, err := os.Lstat(taken); err == nil {
		return nil, fmt.Errorf("cannot create the machine: %s is in the way, and may hold a disk; move it away", taken)
	}
	m, err := d.load(stagedDir, spec.Name)
	if err != nil || m == nil || m.Fingerprint != spec.Fingerprint {
		if m, err = d.stage(ctx, spec); err != nil {
			return nil, err
		}
	}
	if err := d.move(m, machinesDir); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot create the machine: %w", err), os.RemoveAll(m.dir))
	}
	return m.node(stateStopped), nil
}

func (d *Driver) stage(ctx context.Context, spec driver.Spec) (*machine, error) {
	m := &machine{
		dir: filepath.Join(d.Dir, stagedDir, spec.Name),
		ID:  strings.ToLower(rand.Text()), Owner: d.Owner, Address: spec.Address, Fingerprint: spec.Fingerprint,
		Direct: spec.Firecracker.AllowDirect, Template: spec.Firecracker.CmdlineTemplate, Init: spec.Firecracker.ChainInit,
	}
	if texts := m.Template + "\n" + m.Init; d.Host.Secrets.Redact(texts) != texts {
		m.Template, m.Init, m.Secret = "", "", true
	}
	for _, image := range []driver.Image{spec.Image, spec.Firecracker.Kernel} {
		if image.Architecture != "" && image.Architecture != runtime.GOARCH {
			return nil, fmt.Errorf("cannot run an image or kernel for %s: Firecracker emulates no processor, and this host is %s", image.Architecture, runtime.GOARCH)
		}
	}
	plan, err := d.plan(ctx, m, spec)
	if err != nil {
		return nil, err
	}
	tools, err := d.findDiskTools()
	if err != nil {
		return nil, err
	}
	if err := os.RemoveAll(m.dir); err != nil {
		return nil, err
	}
	d.Host.FS.InvalidateCache()
	if err := d.build(ctx, m, spec, tools, initOf(plan.cmdline)); err != nil {
		return nil, errors.Join(err, os.RemoveAll(m.dir))
	}
	return m, nil
}

// build saves the record last, which marks the folder as complete.
func (d *Driver) build(ctx context.Context, m *machine, spec driver.Spec, tools diskTools, init string) error {
	keys, err := sshguest.NewKeys(d.Host.FS, m.dir)
	if err != nil {
		return err
	}
	kernel, err := copyImage(ctx, spec.Firecracker.Kernel.Path, m.path(kernelFile))
	if err != nil {
		return fmt.Errorf("cannot copy the kernel: %w", err)
	}
	defer kernel.Close()
	file, err := copyImage(ctx, spec.Image.Path, m.path(diskFile))
	if err != nil {
		return fmt.Errorf("cannot copy the root file system: %w", err)
	}
	defer file.Close()
	disk := disk{file: file, tools: tools, uid: userOf(m.name())}
	if err := disk.prepare(ctx, spec.Image.Size); err != nil {
		return fmt.Errorf("cannot use the root file system: %w", err)
	}
	if err := disk.personalize(ctx, spec, keys, init); err != nil {
		return fmt.Errorf("cannot set up the root file system: %w", err)
	}
	if err := errors.Join(kernel.Chmod(0o444), kernel.Sync(), file.Sync()); err != nil {
		return err
	}
	if m.Credentials, err = d.credentialsOf(m, spec.Login); err != nil {
		return err
	}
	return d.save(m)
}
