package firecracker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
)

// credentials are how the config lets its user into a guest.
type credentials struct {
	Keys []string `json:"keys"`
	// Password is a keyed digest, or empty if none is declared.
	Password string `json:"password,omitempty"`
}

func (d *Driver) credentialsOf(m *machine, login driver.Login) (*credentials, error) {
	own, err := sshguest.LoadKeys(m.dir)
	if own == nil {
		return nil, cmp.Or(err, fmt.Errorf("the guest's keys are missing from %s; restore them, or destroy the node to have it rebuilt", m.dir))
	}
	c := new(credentials)
	if login.Password != "" {
		c.Password = d.Host.Key.Digest("password", login.Password)
	}
	c.Keys, err = own.Authorized(login.PrivateKey)
	return c, err
}

// compareCredentials returns the declared credentials if the guest has others, or else nil.
func (d *Driver) compareCredentials(m *machine, spec driver.Spec) (*credentials, error) {
	if !spec.SetCredentials || len(spec.Wiring.Links) == 0 {
		return nil, nil
	}
	want, err := d.credentialsOf(m, spec.Login)
	if have := m.Credentials; err != nil || have != nil && have.Password == want.Password && slices.Equal(have.Keys, want.Keys) {
		return nil, err
	}
	return want, nil
}

// updateCredentials replaces the guest's key and password. If its record has none, the guest
// is taken to have the declared ones.
func (d *Driver) updateCredentials(ctx context.Context, m *machine, spec driver.Spec) error {
	want, err := d.compareCredentials(m, spec)
	if want == nil {
		return err
	}
	if m.Credentials != nil {
		if err := d.rotate(ctx, m, spec, want); err != nil {
			return err
		}
	}
	m.Credentials = want
	return d.save(m)
}

func (d *Driver) rotate(ctx context.Context, m *machine, spec driver.Spec, want *credentials) error {
	guest, err := driver.Await(ctx, func() (driver.Guest, error) { return d.connect(ctx, m, spec) })
	if err != nil {
		return fmt.Errorf("cannot change the guest's key or password: %w", err)
	}
	defer guest.Close()
	if err := sshguest.ReplaceKeys(ctx, guest, m.Credentials.Keys, want.Keys); err != nil || m.Credentials.Password == want.Password {
		return err
	}
	hash, err := sshguest.HashPassword(spec.Login.Password)
	if err != nil {
		return err
	}
	return sshguest.SetPassword(ctx, guest, sshguest.User(spec.Login), hash)
}
