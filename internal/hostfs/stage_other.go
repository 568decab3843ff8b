//go:build !linux

package hostfs

import "golang.org/x/sys/unix"

func exchange(entry, entry) error { return unix.EINVAL }

func (*dir) syncAll() error { return unix.Sync() }
