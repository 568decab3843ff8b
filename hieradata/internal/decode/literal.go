package decode

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// PuppetLiteral reads a literal in Puppet's notation, such as {zone=>'a', ids=>[1, 2]}.
// Its errors give a position and never the text, which may be secret.
func PuppetLiteral(text string) (*tree.Value, error) {
	p := literal{text: text}
	v, err := p.value(0)
	if err == nil && !p.atEnd() {
		return nil, p.expected("the end")
	}
	return v, err
}

type literal struct {
	text string
	at   int
}

func (p *literal) expected(what string) error {
	return fmt.Errorf("expected %s at character %d", what, p.at+1)
}

// atEnd skips space, and reports whether nothing follows it.
func (p *literal) atEnd() bool {
	p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], " \t\r\n"))
	return p.at == len(p.text)
}

func (p *literal) take(token string) bool {
	if p.atEnd() || !strings.HasPrefix(p.text[p.at:], token) {
		return false
	}
	p.at += len(token)
	return true
}

func (p *literal) value(depth int) (*tree.Value, error) {
	switch {
	case depth > input.MaxDepth:
		return nil, tooDeep(tree.Place{})
	case p.take("["):
		return p.container(&tree.Value{Kind: tree.List}, "]", depth)
	case p.take("{"):
		return p.container(&tree.Value{Kind: tree.Hash}, "}", depth)
	case p.take("'"), p.take(`"`):
		return p.quoted(p.text[p.at-1])
	}
	return p.bare()
}

func (p *literal) container(v *tree.Value, end string, depth int) (*tree.Value, error) {
	for !p.take(end) {
		if err := p.element(v, depth+1); err != nil {
			return nil, err
		}
		if p.take(end) {
			break
		}
		if !p.take(",") {
			return nil, p.expected("a comma or " + end)
		}
	}
	return v, nil
}

func (p *literal) element(v *tree.Value, depth int) error {
	first, err := p.value(depth)
	if err != nil {
		return err
	}
	if v.Kind == tree.List {
		v.Items = append(v.Items, first)
		return nil
	}
	if first.Kind == tree.List || first.Kind == tree.Hash || !p.take("=>") {
		return p.expected("a key and =>")
	}
	item, err := p.value(depth)
	if err == nil {
		v.Set(first, item)
	}
	return err
}

func (p *literal) quoted(quote byte) (*tree.Value, error) {
	escapes, meanings := `\'`, `\'`
	if quote == '"' {
		escapes, meanings = `\'"$nrts`, "\\'\"$\n\r\t "
	}
	var text []byte
	for ; p.at < len(p.text); p.at++ {
		c := p.text[p.at]
		if c == quote {
			p.at++
			return tree.Text(string(text)), nil
		}
		if c == '\\' && p.at+1 < len(p.text) {
			if i := strings.IndexByte(escapes, p.text[p.at+1]); i >= 0 {
				c = meanings[i]
				p.at++
			}
		}
		text = append(text, c)
	}
	return nil, p.expected("a closing quote")
}

func (p *literal) bare() (*tree.Value, error) {
	word := p.text[p.at:]
	if end := strings.IndexAny(word, " \t\r\n,=[]{}'\""); end >= 0 {
		word = word[:end]
	}
	p.at += len(word)
	switch word {
	case "":
		return nil, p.expected("a value")
	case "true", "false":
		return &tree.Value{Kind: tree.Bool, Text: word}, nil
	case "undef":
		return &tree.Value{}, nil
	}
	if n, err := strconv.ParseInt(word, 0, 64); err == nil {
		return tree.Integer(n), nil
	}
	if f, err := strconv.ParseFloat(word, 64); err == nil && strings.ContainsAny(word, "0123456789") {
		return tree.Number(f), nil
	}
	return tree.Text(word), nil
}
