package decode

import "bytes"

// The kinds of token that are not named by their first character. Both closing
// brackets are ']'.
const (
	endToken    = 0
	scalarToken = 's'
)

type token struct {
	kind   byte
	offset int
	// For ':', these three describe the key. The text of '&' and '*' is the name.
	column, keyOffset int
	text              []byte
}

// A tokenizer finds where YAML's tokens end, by the parser's rules. It takes
// the text to be valid, and copies none of it.
type tokenizer struct {
	text      []byte
	at        int
	lineStart int
	brackets  []int // for each open one, the key that it would be part of
	key       int   // the offset of what would be the key if a colon followed
	hasKey    bool  // on this line
	started   bool
}

func (s *tokenizer) peek(ahead int) byte {
	if s.at+ahead >= len(s.text) {
		return 0
	}
	return s.text[s.at+ahead]
}

func (s *tokenizer) inFlow() bool { return len(s.brackets) > 0 }

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == 0 }

func (s *tokenizer) atDocumentMark() bool {
	rest := s.text[s.at:]
	return s.at == s.lineStart && isBlank(s.peek(3)) && (bytes.HasPrefix(rest, []byte("---")) || bytes.HasPrefix(rest, []byte("...")))
}

func (s *tokenizer) skipLine() {
	if end := bytes.IndexByte(s.text[s.at:], '\n'); end >= 0 {
		s.at += end
	} else {
		s.at = len(s.text)
	}
}

func (s *tokenizer) skipBlanks() {
	for ; s.at < len(s.text) && isBlank(s.text[s.at]); s.at++ {
		if s.text[s.at] == '\n' {
			s.lineStart, s.hasKey = s.at+1, false
		}
	}
}

// skipSpace goes to the next token, and tells whether it starts a list's item.
func (s *tokenizer) skipSpace() (column int, isItem bool) {
	for s.skipBlanks(); s.peek(0) == '#' || (s.peek(0) == '%' && !s.started); s.skipBlanks() {
		s.skipLine()
	}
	return s.at - s.lineStart, s.peek(0) == '-' && isBlank(s.peek(1))
}

// read returns the token here, inside a block that starts at the column indent.
func (s *tokenizer) read(indent int) token {
	c, first := s.peek(0), !s.started
	t := token{kind: c, offset: s.at, keyOffset: s.at, column: s.at - s.lineStart}
	s.started = true
	switch {
	case c == 0, c == '%', s.atDocumentMark() && !first, (c == ']' || c == '}') && !s.inFlow():
		t.kind = endToken
	case s.atDocumentMark():
		s.at, t.kind = s.at+len("---"), '!'
	case c == ']' || c == '}':
		s.at, t.kind = s.at+1, ']'
		last := len(s.brackets) - 1
		s.key, s.brackets = s.brackets[last], s.brackets[:last]
		s.hasKey = s.key >= s.lineStart
	case c == ',', c == '-' && isBlank(s.peek(1)), (c == '?' || c == ':') && (s.inFlow() || isBlank(s.peek(1))):
		if c == ':' && s.hasKey {
			t.column, t.keyOffset, t.text = s.key-s.lineStart, s.key, s.text[s.key:s.at]
		}
		s.at, s.hasKey = s.at+1, false
		if c == '-' && s.inFlow() {
			t.kind = endToken
		}
	default:
		if !s.hasKey {
			s.key, s.hasKey = s.at, true
		}
		s.readNode(&t, indent)
	}
	return t
}

func (s *tokenizer) readNode(t *token, indent int) {
	s.at++
	switch t.kind {
	case '[', '{':
		s.brackets, s.hasKey = append(s.brackets, s.key), false
		return
	case '&', '*':
		for isAnchorLetter(s.peek(0)) {
			s.at++
		}
		t.text = s.text[t.offset+1 : s.at]
		return
	case '!':
		for !isBlank(s.peek(0)) {
			s.at++
		}
		return
	case '"', '\'':
		s.skipQuoted(t.kind)
	case '|', '>':
		s.skipBlock(indent)
	default:
		s.skipPlain(indent)
	}
	t.kind = scalarToken
}

func isAnchorLetter(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_' || c == '-'
}

func (s *tokenizer) skipQuoted(quote byte) {
	for ; s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case c == '\\' && quote == '"', c == '\'' && quote == c && s.peek(1) == c:
			s.at++
		case c == quote:
			s.at++
			return
		}
	}
	s.at = len(s.text)
}

func endsInFlow(c byte) bool {
	return c == ',' || c == '?' || c == '[' || c == ']' || c == '{' || c == '}'
}

// skipPlain also takes the lines that continue the scalar.
func (s *tokenizer) skipPlain(indent int) {
	for {
		for c := s.peek(0); !isBlank(c); c = s.peek(0) {
			if (c == ':' && isBlank(s.peek(1))) || (s.inFlow() && endsInFlow(c)) {
				return
			}
			s.at++
		}
		s.skipBlanks()
		if s.at == len(s.text) || s.peek(0) == '#' || s.atDocumentMark() || (!s.inFlow() && s.at-s.lineStart <= indent) {
			return
		}
	}
}

// skipBlock takes a | or > scalar. Its header or else its first line gives its column.
func (s *tokenizer) skipBlock(indent int) {
	column := 0
	for ; !isBlank(s.peek(0)) && s.peek(0) != '#'; s.at++ {
		if c := s.peek(0); c >= '1' && c <= '9' {
			column = max(indent, 0) + int(c-'0')
		}
	}
	for {
		s.skipLine()
		s.skipBlanks()
		spaces := len(s.text[s.lineStart:s.at]) - len(bytes.TrimLeft(s.text[s.lineStart:s.at], " "))
		if column == 0 {
			column = max(spaces, indent+1, 1)
		}
		if s.at == len(s.text) || spaces < column {
			return
		}
	}
}
