package metrics

import (
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// WriteFile replaces the file at path whole, but does not sync it, since every
// run does this. The folder often belongs to the exporter's user, so no link in
// it is followed. One writer may go at a time.
func (p *Page) WriteFile(path string) error {
	if err := hostfs.WriteFile(path, p.text.Bytes(), 0o644, hostfs.Unsynced); err != nil {
		return fmt.Errorf("metrics: %w", err)
	}
	return nil
}
