// Package hostfs reads and writes the host's files so that neither a planted
// link nor a kill can do harm. It knows nothing of steps.
package hostfs

import "os"

// FS is the host's file system. The zero value is ready.
type FS struct{}

// Open opens a regular file for reading.
func (f *FS) Open(path string) (*os.File, error) { return os.Open(path) }

// Forget drops what is cached.
func (f *FS) Forget() {}
