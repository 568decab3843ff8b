package mount

import (
	"context"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// A swapArea is a line of /proc/swaps.
type swapArea struct{ device, priority string }

var _ attachment = swapArea{}

func findSwap(host *step.Host, e entry) (attachment, error) {
	table, err := os.ReadFile("/proc/swaps")
	if err != nil {
		return nil, err
	}
	var found attachment
	_, areas, _ := strings.Cut(string(table), "\n")
	isInUse := func(device string) bool {
		for line := range strings.Lines(areas) {
			if f := fields(line); len(f) == 5 && sameFile(device, unescape(f[0])) {
				found = swapArea{unescape(f[0]), f[4]}
			}
		}
		return found != nil
	}
	if _, err := os.Stat(devicePath(e)); err == nil {
		isInUse(devicePath(e))
	} else if areas != "" {
		isInUse(probe(context.Background(), host, e))
	}
	return found, nil
}

// is always holds, since an area is found by its device.
func (swapArea) is(context.Context, *step.Host, entry) bool { return true }

func (s swapArea) describe() entry {
	e := entry{Device: s.device, Dest: "none", Type: "swap", Options: []string{"defaults"}}
	if !strings.HasPrefix(s.priority, "-") { // the kernel's own choices are negative
		e.Options = []string{"pri=" + s.priority}
	}
	return e
}

func (s swapArea) adjust(todo *worklist.List, want entry, _ *entry) {
	if priority := want.value("pri"); priority != "" && priority[0] != '-' && priority != s.priority {
		todo.Add(step.Diff{Field: "priority", From: s.priority, To: priority}, func(ctx context.Context) error {
			return replace(ctx, todo.Host, s.describe(), want, false)
		})
	}
}
