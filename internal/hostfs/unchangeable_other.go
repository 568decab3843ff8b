//go:build !linux

package hostfs

func (entry) checkAttributes() error { return nil }

func (entry) checkFileSystem() error { return nil }
