//go:build !linux

package firewall

import "errors"

func digestOfTable() (string, error) { return "", errors.New("a firewall needs Linux") }
