//go:build !linux

package hostfs

import "golang.org/x/sys/unix"

const walkFlags = unix.O_RDONLY

// readAttributes finds none: only Linux hosts are managed.
func readAttributes(int) (map[string][]byte, error) { return map[string][]byte{}, nil }

func setAttributes(int, map[string][]byte) error { return nil }

func (*dir) allowedPerms() uint32 { return AnyFolder &^ umask }
