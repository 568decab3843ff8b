//go:build !linux

package hostfs

import "errors"

// Only Linux hosts are managed, so elsewhere no file joins a group.

func (*dir) canSyncFileSystem() bool { return false }

func syncFileSystem(int) error { return errors.ErrUnsupported }

func writebackError(int) error { return nil }

func (entry) pin() (int, error) { return -1, errors.ErrUnsupported }
