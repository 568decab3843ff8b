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

// A Budget limits how much aliases and interpolation may copy. Values are shared,
// so a small file can expand to a tree that is too large to print.
type Budget struct{ nodes, bytes int }

// Count adds one copy of v, placed inside depth containers. It stops at the first limit passed.
func (b *Budget) Count(v *Value, depth int) error {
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
			if err := b.Count(child, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
