package tree

import (
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Limits on what aliases may copy in one file, and interpolation in one lookup.
const (
	MaxNodes = 1_000_000
	maxBytes = 2 * input.MaxSize
)

// A Budget counts copies. Values are shared, so a small file can stand for a
// tree that nothing could print; counting stops as soon as a limit is passed.
type Budget struct{ nodes, bytes int }

// Spend counts one copy of v, placed inside depth containers.
func (b *Budget) Spend(v *Value, depth int) error {
	b.nodes++
	b.bytes += len(v.Text)
	switch {
	case b.nodes > MaxNodes:
		return errors.New("the limit of a million nodes")
	case b.bytes > maxBytes:
		return fmt.Errorf("the limit of %d MiB of text", maxBytes>>20)
	case depth >= input.MaxDepth && (v.Kind == List || v.Kind == Hash):
		return fmt.Errorf("the nesting limit of %d levels", input.MaxDepth)
	}
	for _, children := range [][]*Value{v.Keys, v.Items} {
		for _, child := range children {
			if err := b.Spend(child, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
