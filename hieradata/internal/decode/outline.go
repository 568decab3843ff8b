package decode

import (
	"bytes"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// The parser builds a whole document before it shows any of it. Above this size
// that takes too long and too much memory to precede a refusal.
const minOutlined = 1 << 20

// An outline follows the shape of a YAML document without building it, to
// refuse early what is too deep or has too many aliased nodes. Where it cannot
// tell it counts too little, which leaves the verdict to the full reading.
type outline struct {
	tokens  tokenizer
	open    []collection // the document itself is the first
	nodes   int          // so far, with aliases expanded
	copies  int
	anchors map[string]extent
}

type collection struct {
	kind    byte  // '[', '{', or for a block '-' or ':'
	column  int   // of a block, or of the block around it
	merging bool  // its current key is <<
	anchor  token // of its current entry, if any
	// The nodes counted before its last anchor, and the deepest levels before and since.
	nodesBefore, deepestBefore, deepest int
}

// An extent is the size of an anchor's value.
type extent struct{ nodes, height int }

// checkOutline returns the first excess in the first document of text.
func checkOutline(file *tree.File, text []byte) error {
	for _, oddBreak := range []string{"\r", "\u0085", "\u2028", "\u2029", "\ufeff"} {
		if bytes.Contains(text, []byte(oddBreak)) {
			return nil // the parser counts lines and columns differently after these
		}
	}
	o := newOutline(text)
	for t := o.next(); t.kind != endToken; t = o.next() {
		depth := o.take(t)
		if depth <= input.MaxDepth && o.copies <= tree.MaxNodes {
			continue
		}
		at := tree.Place{File: file, Line: input.LineAt(text, t.offset)}
		if depth > input.MaxDepth {
			return tooDeep(at)
		}
		return tooManyCopies(at, tree.ErrTooManyNodes)
	}
	return nil
}

func newOutline(text []byte) *outline {
	return &outline{tokens: tokenizer{text: text}, open: []collection{{column: -1}}, anchors: map[string]extent{}}
}

func (o *outline) top() *collection { return &o.open[len(o.open)-1] }

// next closes the blocks that the next token is outside of, and reads it.
func (o *outline) next() token {
	column, isItem := o.tokens.skipSpace()
	if !o.tokens.inFlow() {
		// A list may stand in the same column as its key.
		for top := o.top(); top.column > column || (top.column == column && top.kind == '-' && !isItem); top = o.top() {
			o.leave()
		}
		if top := o.top(); top.column == column && (top.kind == '-' || !isItem) {
			o.endAnchor()
		}
	}
	return o.tokens.read(o.top().column)
}

// take returns the level of nesting that t reaches.
func (o *outline) take(t token) int {
	top, depth := o.top(), len(o.open)-1
	switch t.kind {
	case '[', '{':
		o.enter(t.kind, top.column)
	case ']':
		o.leave()
	case ',':
		o.endAnchor()
	case '-':
		if t.column > top.column || top.kind != '-' {
			o.enter('-', t.column)
		}
	case '?', ':':
		// An anchor inside the key is not that of the hash.
		if top.anchor.offset >= t.keyOffset {
			top.anchor = token{}
		}
		if !o.tokens.inFlow() && t.column > top.column {
			o.enter(':', t.column)
		}
		o.top().merging = bytes.Contains(t.text, []byte("<<"))
	case '&':
		o.endAnchor()
		delete(o.anchors, string(t.text))
		top.anchor, top.nodesBefore = t, o.nodes
		top.deepestBefore, top.deepest = max(top.deepestBefore, top.deepest), depth
	case '*':
		return o.copy(o.anchors[string(t.text)])
	case scalarToken:
		o.nodes++
	}
	return len(o.open) - 1
}

func (o *outline) copy(value extent) int {
	top, depth := o.top(), len(o.open)-1
	o.nodes += max(value.nodes, 1)
	o.copies += max(value.nodes, 1)
	if top.merging || (depth > 0 && o.open[depth-1].merging) {
		return depth // what is merged adds no level of its own
	}
	top.deepest = max(top.deepest, depth+value.height)
	return depth + value.height
}

func (o *outline) enter(kind byte, column int) {
	o.nodes++
	o.open = append(o.open, collection{kind: kind, column: column, deepest: len(o.open)})
}

func (o *outline) leave() {
	o.endAnchor()
	left := *o.top()
	o.open = o.open[:len(o.open)-1]
	if top := o.top(); !top.merging {
		top.deepest = max(top.deepest, left.deepest, left.deepestBefore)
	}
}

// endAnchor measures the entry that has just ended, if it has an anchor. That of
// a scalar is not kept, as an unknown anchor counts the same.
func (o *outline) endAnchor() {
	top := o.top()
	if top.anchor.kind != '&' {
		return
	}
	if value := (extent{nodes: o.nodes - top.nodesBefore, height: top.deepest - (len(o.open) - 1)}); value.height > 0 {
		o.anchors[string(top.anchor.text)] = value
	}
	top.anchor = token{}
}
