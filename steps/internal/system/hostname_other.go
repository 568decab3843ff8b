//go:build !linux

package system

import "errors"

func sethostname(string) error { return errors.ErrUnsupported }
