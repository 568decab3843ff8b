//go:build !linux

package hostfs

import "golang.org/x/sys/unix"

const walkFlags = unix.O_RDONLY

// inheritAttributes keeps nothing: only Linux hosts are managed.
func inheritAttributes(int, int) error { return nil }
