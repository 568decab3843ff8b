package libvirt

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	rpc "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
)

// Preflight builds the node's files in a scratch folder, so that a bad image or key, or a full
// disk, is found while the old node runs. The copy of the image stays for Create.
func (d *Driver) Preflight(ctx context.Context, spec driver.Spec) error {
	if _, err := d.checkMachine(ctx, spec); err != nil {
		return err
	}
	if _, err := os.Stat("/dev/net/tun"); err != nil && len(spec.Wiring.Links) > 0 {
		return fmt.Errorf("cannot link the guest: %w; load the kernel module tun", err)
	}
	scratch := d.folderOf(spec.Address) + partialSuffix
	err := d.buildFolder(ctx, scratch, spec, newID())
	if err = errors.Join(err, os.RemoveAll(string(scratch))); err != nil {
		return errors.Join(err, d.dropUnusedBases())
	}
	return nil
}

// checkMachine checks the machine type and size, and returns the domain type to use.
func (d *Driver) checkMachine(ctx context.Context, spec driver.Spec) (string, error) {
	arch, machine := platformOf(spec)
	kind, err := d.domainType(ctx, arch)
	if err != nil {
		return "", err
	}
	return kind, d.checkSize(ctx, spec, arch, machine, kind)
}

func (d *Driver) checkSize(ctx context.Context, spec driver.Spec, arch, machine, kind string) error {
	return d.call(ctx, "use the machine type "+machine, func(api *rpc.Libvirt) error {
		text, err := api.ConnectGetDomainCapabilities(nil, rpc.OptString{arch}, rpc.OptString{machine}, rpc.OptString{kind}, 0)
		if err != nil {
			return err
		}
		var limits libvirtxml.DomainCaps
		if err := limits.Unmarshal(text); err != nil {
			return err
		}
		if vcpus, _ := sizeOf(spec); limits.VCPU != nil && vcpus > limits.VCPU.Max {
			return fmt.Errorf("it has at most %d CPUs; lower vcpus", limits.VCPU.Max)
		}
		return nil
	})
}

func newID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // never fails
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// Create puts the files in place, and then defines the domain.
func (d *Driver) Create(ctx context.Context, spec driver.Spec) (*driver.Node, error) {
	if err := d.requireVacant(ctx, spec); err != nil {
		return nil, err
	}
	kind, err := d.checkMachine(ctx, spec)
	if err != nil {
		return nil, err
	}
	id, f := newID(), d.folderOf(spec.Address)
	definition, err := d.definition(spec, id, kind)
	if err == nil {
		err = d.buildFolder(ctx, f+partialSuffix, spec, id)
	}
	if err == nil {
		err = d.retire(f) // left by a domain that was undefined by hand
	}
	if err == nil {
		err = os.Rename(string(f+partialSuffix), string(f))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(string(f+partialSuffix)), d.dropUnusedBases())
	}
	if err := d.define(ctx, definition); err != nil {
		// Unless libvirt itself refused, the domain may be there; if it is not, Sweep will know.
		if _, refused := errors.AsType[rpc.Error](err); refused {
			err = errors.Join(err, os.RemoveAll(string(f)), d.dropUnusedBases())
		}
		return nil, err
	}
	m, err := d.existing(ctx, id)
	if err != nil {
		return nil, err
	}
	return m.node(), nil
}

// requireVacant fails if a domain has the node's name or uses its files. Otherwise a domain that
// was renamed and lost its labels would lose its disk.
func (d *Driver) requireVacant(ctx context.Context, spec driver.Spec) error {
	if taken, err := d.byName(ctx, spec.Name); err != nil {
		return err
	} else if taken != nil {
		return fmt.Errorf("cannot create the domain: another has the name %s; remove that, or adopt it with hpt-agent import", spec.Name)
	}
	f := d.folderOf(spec.Address)
	saved, _ := f.record() // usually missing
	user, err := d.byID(ctx, saved.ID)
	if user != nil {
		return fmt.Errorf("cannot create the domain: %s has its files in %s; move that folder, or adopt the domain with hpt-agent import", user.Name, f)
	}
	return err
}

func (d *Driver) define(ctx context.Context, definition *libvirtxml.Domain) error {
	text, err := definition.Marshal()
	if err != nil {
		return fmt.Errorf("cannot define the domain: %w", err)
	}
	_, err = d.defineText(ctx, text)
	return err
}

func (d *Driver) defineText(ctx context.Context, text string) (ref rpc.Domain, err error) {
	err = d.call(ctx, "define the domain", func(api *rpc.Libvirt) (err error) {
		ref, err = api.DomainDefineXML(text)
		return err
	})
	return ref, err
}

// buildFolder makes a new folder with all of a node's files.
func (d *Driver) buildFolder(ctx context.Context, f folder, spec driver.Spec, id string) error {
	defer d.Host.FS.InvalidateCache()
	size, err := diskSize(spec)
	if err != nil {
		return err
	}
	// The base's path is relative, so that it holds wherever the folder is moved.
	overlay := proc.Command{Dir: string(f), Argv: []string{
		"qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", filepath.Base(f.base()), f.disk(), strconv.FormatInt(size, 10),
	}}
	if _, err := d.Host.Proc.Find(proc.Command{Argv: overlay.Argv}); err != nil {
		return driver.Unavailable(fmt.Errorf("cannot make the guest's disk: %w; install qemu-img, which Debian has in qemu-utils", err))
	}
	base, err := d.copyBase(ctx, spec.Image)
	if err != nil {
		return err
	}
	if err = os.RemoveAll(string(f)); err == nil {
		err = d.Host.FS.MkdirAll(string(f), hostfs.Meta{Perms: new(uint32(traversable))})
	}
	if err == nil {
		err = errors.Join(os.Link(base, f.base()), os.Mkdir(f.private(), 0o700), d.write(f.disk(), nil)) // qemu-img keeps that mode
	}
	if err != nil {
		return fmt.Errorf("cannot make the guest's folder: %w", err)
	}
	if output, err := d.Host.Proc.Run(ctx, overlay); err != nil {
		return fmt.Errorf("cannot make the guest's disk: %w%s", err, proc.Quote(output))
	}
	saved := record{ID: id, Daemon: d.daemon(), Seeded: seeded(spec), Addresses: addresses(spec)}
	if !saved.Seeded {
		return d.save(f, saved)
	}
	saved.Nameservers = hostNameservers()
	if err := d.writeUserData(f, spec); err != nil {
		return err
	}
	return d.reseed(f, &saved, spec)
}

func (d *Driver) writeUserData(f folder, spec driver.Spec) error {
	keys, err := sshguest.NewKeys(d.Host.FS, f.private())
	if err != nil {
		return err
	}
	authorized, err := keys.Authorized(spec.Login.PrivateKey, strings.Split(spec.Libvirt.AuthorizedKey, "\n")...)
	if err != nil {
		return err
	}
	text, err := userData(spec, keys.Host, authorized)
	if err != nil {
		return err
	}
	return d.write(f.userData(), text)
}
