//go:build !linux

package firewall

import (
	"errors"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

var errNotLinux = errors.New("cannot manage firewalls: they need Linux")

func (f *Firewall) ensureFor(*wire.Pass, wire.Node, string) error { return errNotLinux }

func removeTables(*wire.Pass, string, string) error { return errNotLinux }
