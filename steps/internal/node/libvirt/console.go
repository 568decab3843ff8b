package libvirt

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const (
	consoleLines = 40
	consoleBytes = 16 << 10
)

func consoleLog(name string) string { return "/var/log/libvirt/qemu/" + name + "-console.log" }

// consoleTail returns the last lines that a guest printed, or "" if they cannot be
// read. They are the guest's own, and so must not drive the operator's terminal.
func consoleTail(name string) string {
	file, err := os.Open(consoleLog(name))
	if err != nil {
		return ""
	}
	defer file.Close()
	_, shorter := file.Seek(-consoleBytes, io.SeekEnd)
	text, _ := io.ReadAll(io.LimitReader(file, consoleBytes))
	lines := strings.Split(strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, string(text))), "\n")
	if shorter == nil {
		lines = lines[1:] // part of a secret would not be redacted
	}
	return strings.Join(lines[max(0, len(lines)-consoleLines):], "\n")
}

// Log implements driver.Driver.
func (d *Driver) Log(_ context.Context, node *driver.Node, to io.Writer) error {
	_, err := fmt.Fprintln(to, consoleTail(node.Name))
	return err
}
