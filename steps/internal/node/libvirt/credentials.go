package libvirt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
)

// A rotation compares a guest's user data, which has the keys and the password that the
// guest was last given, with the spec.
type rotation struct {
	config               cloudConfig
	keys                 []string
	newKeys, newPassword bool
}

// planRotation returns the zero rotation if the guest's credentials are not the agent's to set.
func (d *Driver) planRotation(spec driver.Spec, saved record) (r rotation, err error) {
	if !spec.SetCredentials || !saved.Seeded || len(spec.Wiring.Links) == 0 {
		return r, nil
	}
	f := d.folderOf(spec.Address)
	text, err := os.ReadFile(f.userData())
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte(cloudConfigHeader)), &r.config)
	}
	own, keysErr := sshguest.LoadKeys(f.private())
	if err != nil || own == nil || len(r.config.Users) != 1 {
		return r, fmt.Errorf("cannot read the domain's files in %s: %w; restore them, or destroy the node to have it rebuilt", f, cmp.Or(err, keysErr, fs.ErrNotExist))
	}
	if r.keys, err = own.Authorized(spec.Login.PrivateKey, strings.Split(spec.Libvirt.AuthorizedKey, "\n")...); err != nil {
		return r, err
	}
	user := r.config.Users[0]
	r.newKeys = !slices.Equal(user.Keys, r.keys)
	if password := spec.Login.Password; password == "" {
		r.newPassword = user.Hash != "" && user.Hash != "*"
	} else {
		r.newPassword = bcrypt.CompareHashAndPassword([]byte(user.Hash), []byte(password)) != nil
	}
	return r, nil
}

func (r rotation) diffs() (diffs []step.Diff) {
	if r.newKeys {
		diffs = append(diffs, step.Diff{Field: "ssh_key", From: "earlier keys", To: "as declared"})
	}
	if r.newPassword {
		diffs = append(diffs, step.Diff{Field: "ssh_pass", From: "an earlier one", To: "as declared"})
	}
	return diffs
}

// rotate changes the guest and then its seed, from which cloud-init would otherwise bring the
// old credentials back. After a kill in between, the next run does both again.
func (d *Driver) rotate(ctx context.Context, guest driver.Guest, r rotation, spec driver.Spec, saved *record) (err error) {
	user := &r.config.Users[0]
	if r.newKeys {
		err = sshguest.ReplaceKeys(ctx, guest, user.Keys, r.keys)
		user.Keys = r.keys
	}
	if err == nil && r.newPassword {
		if user.Hash, err = sshguest.HashPassword(spec.Login.Password); err == nil {
			err = sshguest.SetPassword(ctx, guest, user.Name, user.Hash)
		}
	}
	if err != nil {
		return err
	}
	f := d.folderOf(spec.Address)
	saved.Instance = "" // which marks the seed as outdated
	text, err := r.config.marshal()
	if err == nil {
		err = d.save(f, *saved)
	}
	if err == nil {
		err = d.write(f.userData(), text)
	}
	if err != nil {
		return err
	}
	return d.reseed(f, saved, spec)
}
