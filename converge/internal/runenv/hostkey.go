package runenv

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/converge/internal/hostkey"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// hostKey is config.Options.HostKey. Only a command that changes the host makes the key, and
// only if the host has had none. For any other, a random one stands in until then: the secrets
// are hidden anyway.
func (e *Env) hostKey() (secret.Key, error) {
	path, machine := e.Settings.HostKeyFile(), machineDigest()
	key, err := hostkey.Read(path, machine)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case errors.Is(err, hostkey.ErrDamaged):
		return nil, fmt.Errorf("%w; restore it from a backup. To give this host new secrets, delete both it and %s", err, e.State.HostKeyRecord())
	case missing && e.State.HadHostKey(machine):
		return nil, fmt.Errorf("the host key %s is missing, and a new one would change every host_secret(); restore it from a backup. "+
			"To give this host new secrets, delete %s", path, e.State.HostKeyRecord())
	case missing && !e.Enforcing:
		e.Warn("host_secret() gives stand-ins, since no run has made " + path + " yet")
		return secret.NewKey(), nil
	case missing:
		key, err = hostkey.Create(path, machine)
	}
	if err == nil && e.Enforcing {
		// A full disk must not keep out the commit that cleans it. The next run tries again.
		if err := e.State.RecordHostKey(machine); err != nil {
			e.Warn("cannot record that the host has a key: " + err.Error())
		}
	}
	return key, err
}
