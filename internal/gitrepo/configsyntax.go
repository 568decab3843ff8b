package gitrepo

import (
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

const (
	configSpace   = " \t\r"
	configLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	configKeyText = configLetters + "0123456789-"
)

// ParseConfig reads what git does, but follows no include.
func ParseConfig(text string) (*Config, error) {
	config := &Config{text: text, variables: map[string][]variable{}}
	s := configScanner{rest: input.TrimBOM(text)}
	section := ""
	for s.span(configSpace + "\n"); s.rest != ""; s.span(configSpace + "\n") {
		start, ok := len(text)-len(s.rest), true
		switch first := s.rest[:1]; first {
		case "#", ";":
			s.skipLine()
		case "[":
			section, ok = s.header()
			config.sections = append(config.sections, section)
		default:
			name := section + "." + strings.ToLower(s.span(configKeyText))
			var value string
			value, ok = s.value()
			ok = ok && strings.Contains(configLetters, first)
			config.variables[name] = append(config.variables[name], variable{value: value, start: start, end: len(text) - len(s.rest)})
		}
		// The line is not quoted, since a URL in it may hold a token.
		if !ok || len(section) > maxSectionName {
			return nil, fmt.Errorf("line %d is malformed", strings.Count(text[:start], "\n")+1)
		}
	}
	return config, nil
}

// maxSectionName bounds what each variable's name repeats.
const maxSectionName = 1024

type configScanner struct{ rest string }

// next takes CRLF, and the end of the text, for a line break.
func (s *configScanner) next() byte {
	if s.take("\r\n") || s.rest == "" {
		return '\n'
	}
	c := s.rest[0]
	s.rest = s.rest[1:]
	return c
}

func (s *configScanner) take(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *configScanner) span(allowed string) string {
	before := s.rest
	s.rest = strings.TrimLeft(before, allowed)
	return before[:len(before)-len(s.rest)]
}

func (s *configScanner) skipLine() { _, s.rest, _ = strings.Cut(s.rest, "\n") }

// header reads [section], [section "subsection"] or the older [section.subsection].
func (s *configScanner) header() (string, bool) {
	s.take("[")
	name := []byte(strings.ToLower(s.span(configKeyText + ".")))
	if s.span(configSpace) == "" {
		return string(name), len(name) > 0 && s.take("]")
	}
	if !s.take(`"`) {
		return "", false
	}
	for name = append(name, '.'); !s.take(`"`); {
		s.take(`\`)
		c := s.next()
		if c == '\n' || c == 0 {
			return "", false
		}
		name = append(name, c)
	}
	return string(name), s.take("]")
}

// value reads from the end of a key to the end of its line. A key that stands
// alone means true.
func (s *configScanner) value() (string, bool) {
	s.span(" \t")
	if !s.take("=") {
		return "true", s.next() == '\n'
	}
	var value []byte
	kept, quoted := 0, false // kept leaves out the spaces at the end
	for {
		switch c := s.next(); {
		case c == '\n':
			return string(value[:kept]), !quoted
		case !quoted && (c == '#' || c == ';'):
			s.skipLine()
			return string(value[:kept]), true
		case !quoted && strings.IndexByte(configSpace, c) >= 0:
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			value = append(value, c)
		default:
			meaning, known := configEscapes[s.next()]
			if !known {
				return "", false
			}
			value = append(value, meaning...)
		}
		kept = len(value)
	}
}

var configEscapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '"': `"`, '\\': `\`}
