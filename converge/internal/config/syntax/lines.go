package syntax

import "bytes"

// A lineCounter finds the lines of offsets that never decrease, in linear time.
type lineCounter struct {
	text []byte
	last Pos
}

func newLineCounter(name string, text []byte) lineCounter {
	return lineCounter{text, Pos{File: name, Line: 1}}
}

func (c *lineCounter) at(offset int) Pos {
	if offset > c.last.Offset {
		c.last.Line += bytes.Count(c.text[c.last.Offset:offset], []byte("\n"))
		c.last.Offset = offset
	}
	return c.last
}
