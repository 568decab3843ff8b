package runenv

import (
	"errors"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/converge/internal/hostkey"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// hostKey is config.Options.HostKey. Only a command that changes the host makes the key.
// For any other, a random one stands in until then: the secrets are hidden anyway.
func (e *Env) hostKey() (secret.Key, error) {
	path := e.Settings.HostKeyFile()
	key, err := hostkey.Read(path, machineDigest())
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return key, err
	case e.Enforcing:
		return hostkey.Create(path, machineDigest())
	}
	e.Warn("host_secret() gives stand-ins, since no run has made " + path + " yet")
	return secret.NewKey(), nil
}
