package decode

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// A measure is a document's deepest level, and the nodes that its aliases copy.
type measure struct{ depth, copies int }

func measureOutline(text string) (m measure) {
	o := newOutline([]byte(text))
	for t := o.next(); t.kind != endToken && o.copies <= tree.MaxNodes; t = o.next() {
		m.depth = max(m.depth, o.take(t))
	}
	m.copies = o.copies
	return m
}

// measureParsed reports false for text that is invalid, or whose aliases loop.
func measureParsed(text string) (m measure, ok bool) {
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&document) != nil {
		return m, false
	}
	if err := decoder.Decode(new(yaml.Node)); err != nil && !errors.Is(err, io.EOF) {
		return m, false
	}
	ok = true
	done := map[*yaml.Node]extent{}
	var visit func(*yaml.Node) extent
	visit = func(node *yaml.Node) extent {
		if node.Kind == yaml.AliasNode {
			value, found := done[node.Alias]
			ok, m.copies = ok && found, m.copies+value.nodes
			return value
		}
		whole := extent{nodes: 1}
		for _, child := range node.Content {
			part := visit(child)
			whole = extent{nodes: whole.nodes + part.nodes, height: max(whole.height, part.height)}
		}
		if node.Kind != yaml.ScalarNode {
			whole.height++
		}
		done[node] = whole
		return whole
	}
	m.depth = visit(document.Content[0]).height
	return m, ok
}

type generator struct {
	*rand.Rand
	anchored []*yaml.Node
}

func (g *generator) node(depth int) *yaml.Node {
	if len(g.anchored) > 0 && g.IntN(5) == 0 {
		target := g.anchored[g.IntN(len(g.anchored))]
		return &yaml.Node{Kind: yaml.AliasNode, Alias: target, Value: target.Anchor}
	}
	node := g.scalar()
	if depth < 6 && g.IntN(3) > 0 {
		node = &yaml.Node{Kind: []yaml.Kind{yaml.SequenceNode, yaml.MappingNode}[g.IntN(2)]}
		if g.IntN(5) == 0 {
			node.Style = yaml.FlowStyle
		}
		for i := range g.IntN(4) {
			if node.Kind == yaml.MappingNode {
				node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint("k[é ", i)})
			}
			node.Content = append(node.Content, g.node(depth+1))
		}
	}
	if g.IntN(3) == 0 {
		node.Anchor = fmt.Sprint("a", len(g.anchored))
		g.anchored = append(g.anchored, node)
	}
	return node
}

func (g *generator) scalar() *yaml.Node {
	pieces := []string{"a", "[", "{", "]", "- ", ": ", "\n", "\n  ", "'", `"`, `\`, " #", "*a0", "&a0", " ", "|", ","}
	styles := []yaml.Style{0, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle, yaml.LiteralStyle, yaml.FoldedStyle, yaml.TaggedStyle}
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: "v", Style: styles[g.IntN(len(styles))]}
	for range g.IntN(6) {
		node.Value += pieces[g.IntN(len(pieces))]
	}
	return node
}

func TestOutlineAgreesWithTheParser(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2 + random.IntN(3))
		if random.IntN(2) == 0 {
			encoder.CompactSeqIndent()
		}
		if err := encoder.Encode((&generator{Rand: random}).node(0)); err != nil {
			t.Fatal(err)
		}
		if want, ok := measureParsed(text.String()); ok && measureOutline(text.String()) != want {
			t.Fatalf("got %v, want %v:\n%s", measureOutline(text.String()), want, &text)
		}
	}
}

func TestOutlineNeverCountsTooMuch(t *testing.T) {
	pieces := []string{
		"a", "b: ", "b:", "c:\n", "- ", "-", "? ", ": ", "\n", "\n", "\n ", "\n  ", "\n   ", " ", "\t", "[", "]", "{", "}", ", ", "[x]", "[[x]]", "{x: y}",
		"&a ", "&b ", "*a", "*a ", "*b ", "!t ", "'", `"`, `\`, " #", "|\n", ">1\n", "|+2 #\n", "<<: ", "---\n", "--- ", "...\n", "é", "%YAML 1.1\n",
	}
	random, valid := rand.New(rand.NewPCG(3, 4)), 0
	for range 100_000 {
		text := []string{"", "c:\n[[x]]: ", "k: ", "k: &a [1, [2]]\nl: ", "- &b\n  - &a x\n- "}[random.IntN(5)]
		for range random.IntN(10) {
			text += pieces[random.IntN(len(pieces))]
		}
		got := measureOutline(text)
		if want, ok := measureParsed(text); ok {
			if valid++; got.depth > want.depth || got.copies > want.copies {
				t.Fatalf("got %v, want at most %v: %q", got, want, text)
			}
		}
	}
	if valid < 10_000 {
		t.Errorf("only %d texts were valid", valid)
	}
}

func TestALargeFileAtTheLimitsIsRead(t *testing.T) {
	text := "script: |\n" + strings.Repeat("  [{ *a &a '\n", minOutlined/10) +
		"deep: &deep " + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "\ncopy: *deep\nm0: &m0 {a: 1}\n"
	for i := range 200 {
		text += fmt.Sprintf("m%d: &m%[1]d\n  <<: [*m%d]\n", i+1, i)
	}
	if v, err := YAML(&tree.File{Name: "f"}, []byte(text)); err != nil || v.Get("m200").Get("a") == nil {
		t.Fatal(err)
	}
}

// The syntax error at the end would win if the parser ran first.
func TestALargeFileIsRefusedBeforeItIsParsed(t *testing.T) {
	const lines = minOutlined / 4
	bomb, ladder, stairs := "a0: &a0 x\n", "a0: &a0 x\n", ""
	for i := range 101 {
		bomb += fmt.Sprintf("a%d: &a%[1]d\n- *a%d\n- *a%[2]d\n", i+1, i)
		ladder += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i+1, i)
		stairs += strings.Repeat(" ", i) + "k:\n"
	}
	for end, want := range map[string]string{
		"k: " + strings.Repeat("[", 100): fmt.Sprintf("f:%d: the data is nested deeper", lines+1),
		stairs:                           fmt.Sprintf("f:%d: the data is nested deeper", lines+101),
		ladder:                           fmt.Sprintf("f:%d: the data is nested deeper", lines+101),
		bomb:                             fmt.Sprintf("f:%d: YAML aliases expand past the limit of a million nodes", lines+55),
	} {
		_, err := YAML(&tree.File{Name: "f"}, []byte(strings.Repeat("n: 1\n", lines)+end+"\n@"))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
