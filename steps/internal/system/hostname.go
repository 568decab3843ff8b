package system

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	hostnameFile    = "/etc/hostname"
	lettersOrDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

func validateHostname(name string) error {
	const maxLength = 64 // the kernel's
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, lettersOrDigits+"-") != "" || strings.Trim(label, "-") != label {
			return errors.New("a host's name is letters, digits and inner hyphens, with dots between its parts")
		}
	}
	if len(name) > maxLength {
		return fmt.Errorf("a host's name has at most %d characters", maxLength)
	}
	return nil
}

func readHostname(*step.Host) (string, error) { return os.Hostname() }

func (c *check) setHostname(name string) error {
	file, err := c.Host.ReadTextFile(hostnameFile)
	if err != nil {
		return err
	}
	if err := c.setLiveHostname(name); err != nil {
		return err
	}
	if firstWord(file) != name {
		c.File(file, name+"\n")
	}
	return nil
}

func (c *check) setLiveHostname(name string) error {
	live, err := os.Hostname()
	if err != nil || live == name {
		return err
	}
	c.undo.Hostname = live
	c.Add(step.Diff{Field: "hostname", From: live, To: name}, func(context.Context) error {
		if err := sethostname(name); err != nil {
			return step.Untouched(fmt.Errorf("cannot set the host's name: %w; that needs root, outside a container", err))
		}
		return nil
	})
	return nil
}

// firstWord returns the first line that is no comment.
func firstWord(file step.TextFile) string {
	for line := range strings.Lines(string(file.Data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}
