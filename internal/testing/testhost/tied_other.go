//go:build !linux

package testhost

import "os/exec"

// dieWithParent is never reached, because Enter skips on other systems.
func dieWithParent(*exec.Cmd) {}
