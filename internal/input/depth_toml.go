package input

import "bytes"

// CheckTOML returns an *Error if text nests deeper than MaxDepth, by brackets,
// dotted keys and table headers together.
func CheckTOML(name string, text []byte) error {
	s := tomlScanner{inKey: true}
	for at := 0; at < len(text); at++ {
		switch c := text[at]; c {
		case '#':
			at = lineEnd(text, at) - 1
		case '"', '\'':
			at = tomlStringEnd(text, at)
		default:
			if s.take(c); s.depth > MaxDepth {
				return tooDeep(name, LineAt(text, at))
			}
		}
	}
	return nil
}

type tomlScanner struct {
	depth       int
	headerDepth int
	open        []tomlBracket
	inKey       bool
	inHeader    bool
}

type tomlBracket struct {
	depth int
	table bool
}

func (s *tomlScanner) take(c byte) {
	switch c {
	case '.':
		if s.inKey {
			s.depth++
		}
	case '=':
		s.inKey = false
	case '[', '{':
		s.enter(c == '{')
	case ']', '}':
		s.leave()
	case ',':
		if len(s.open) > 0 {
			inner := s.open[len(s.open)-1]
			s.depth, s.inKey = inner.depth, inner.table
		}
	case '\n':
		if len(s.open) == 0 {
			s.depth, s.inKey, s.inHeader = s.headerDepth, true, false
		}
	}
}

func (s *tomlScanner) enter(table bool) {
	if s.inKey && !table && len(s.open) == 0 {
		s.depth, s.inHeader = 1, true
		return
	}
	s.depth++
	s.inKey = table
	s.open = append(s.open, tomlBracket{s.depth, table})
}

func (s *tomlScanner) leave() {
	if last := len(s.open) - 1; last >= 0 {
		s.depth, s.inKey = s.open[last].depth-1, false
		s.open = s.open[:last]
	} else if s.inHeader {
		s.headerDepth = s.depth
	}
}

// tomlStringEnd returns the offset of the last byte of the string that opens at at.
func tomlStringEnd(text []byte, at int) int {
	triple := `"""`
	if text[at] == '\'' {
		triple = `'''`
	}
	if !bytes.HasPrefix(text[at:], []byte(triple)) {
		return closingQuote(text, at+1, triple[:1])
	}
	end := closingQuote(text, at+len(triple), triple) + len(triple) - 1
	// The string's own last quotes may touch the closing ones.
	for end+1 < len(text) && text[end+1] == triple[0] {
		end++
	}
	return end
}
