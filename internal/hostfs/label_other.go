//go:build !linux

package hostfs

import "io/fs"

// policy is empty: only Linux has SELinux.
type policy struct{}

func (*FS) label(entry, string, fs.FileMode) error { return nil }

func (*FS) labelTree(entry, string) error { return nil }
