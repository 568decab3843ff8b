package setting

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

type nodeKind int

const (
	textual nodeKind = iota
	// A literal is a number, a bool, null, or whatever else is not a string.
	literal
	list
	mapping
)

// A node is a value of JSON or YAML, which lies from start up to end in its text.
type node struct {
	kind       nodeKind
	text       string
	members    []member
	start, end int
	// block says that a YAML collection is laid out by indentation.
	block bool
	// origin is set for a YAML alias or merged value, and is the node that it repeats.
	origin *node
}

// A member is an entry of a mapping, or an item of a list, whose name is its index.
type member struct {
	name  string
	value *node
	// It begins at start. Its name ends at nameEnd, and its colon or dash at head.
	start, nameEnd, head int
	// merged says that a YAML << brings it, so that it has no text of its own.
	merged bool
}

func (n *node) isNull() bool { return n.kind == literal && n.text == "null" }

// written returns the members that have text of their own, in its order.
func (n *node) written() []member {
	return slices.DeleteFunc(slices.Clone(n.members), func(m member) bool { return m.merged })
}

func (n *node) meaning() string {
	var parts []string
	for _, m := range n.members {
		if m.name != mergeKey {
			parts = append(parts, strconv.Quote(m.name)+":"+m.value.meaning())
		}
	}
	switch n.kind {
	case textual:
		return strconv.Quote(n.text)
	case list:
		return "[" + strings.Join(parts, ",") + "]"
	case mapping:
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	}
	if number, _, err := big.ParseFloat(n.text, 10, 256, big.ToNearestEven); err == nil {
		return number.Text('p', 0)
	}
	return n.text
}

// A tree is a JSON or YAML document. Its root is null if the text holds no value.
type tree struct {
	text string
	root *node
}

// A route leads from the root to a key, as far as the key's path exists.
type route struct {
	members []member
	missing []string
}

// follow also takes a name with dots, such as Elasticsearch's cluster.name, for as many parts of the path.
func (t tree) follow(from *node, path []string) (route, error) {
	best := route{missing: path}
	for n := 1; n <= len(path); n++ {
		name := strings.Join(path[:n], ".")
		var first *member
		for i := range from.members {
			m := &from.members[i]
			if m.name != name {
				continue
			}
			rest, err := t.follow(m.value, path[n:])
			if err != nil {
				return route{}, err
			}
			if first == nil && len(rest.missing) == 0 && len(best.missing) == 0 {
				first = &best.members[0]
			}
			if first != nil {
				return route{}, fmt.Errorf("%s is there twice, on lines %d and %d; remove one", name, lineAt(t.text, first.start), lineAt(t.text, m.start))
			}
			if first = m; len(rest.missing) < len(best.missing) {
				best = route{append([]member{*m}, rest.members...), rest.missing}
			}
		}
	}
	return best, nil
}

func (t tree) route(k key) (route, error) {
	path, err := splitPath(k.Name)
	if err != nil {
		return route{}, err
	}
	return t.follow(t.root, path)
}

// holder returns the node that holds a route's member i, or would hold what is missing.
func (t tree) holder(r route, i int) *node {
	if i == 0 {
		return t.root
	}
	return r.members[i-1].value
}

func (t tree) find(k key) (entry, error) {
	r, err := t.route(k)
	if err != nil {
		return entry{}, err
	}
	if len(r.missing) > 0 {
		return entry{Depth: len(r.members), Null: t.holder(r, len(r.members)).isNull()}, nil
	}
	m := r.members[len(r.members)-1]
	found := entry{Value: m.value.meaning(), Depth: len(r.members) - 1, line: lineAt(t.text, m.start)}
	if !m.merged {
		found.Raw = [][]byte{[]byte(t.text[m.head:max(m.head, m.value.end)])}
	}
	return found, nil
}

// editable returns the route to a key, if its holder can be edited. A key that is only
// merged in counts as missing.
func (t tree) editable(k key) (route, error) {
	r, err := t.route(k)
	if err != nil {
		return route{}, err
	}
	if last := len(r.members) - 1; len(r.missing) == 0 && r.members[last].merged {
		r = route{r.members[:last], []string{r.members[last].name}}
	}
	for i, m := range r.members {
		if m.value.origin != nil && (i+1 < len(r.members) || len(r.missing) > 0) {
			return route{}, fmt.Errorf("line %d: %s repeats a value from elsewhere in the file; set the key there, or set all of %[2]s", lineAt(t.text, m.start), m.name)
		}
	}
	if holder := t.holder(r, len(r.members)); len(r.missing) > 0 && holder.kind != mapping && !holder.isNull() {
		what := "the file"
		if len(r.members) > 0 {
			what = r.members[len(r.members)-1].name
		}
		return route{}, fmt.Errorf("line %d: %s is no map, so %s cannot be added to it; correct key, or set the whole value", lineAt(t.text, holder.start), what, r.missing[0])
	}
	return r, nil
}

// removable returns the route to what must go for the key to be as missing as it once was.
func (t tree) removable(k key, missing entry) (route, error) {
	r, err := t.editable(k)
	if err == nil && len(r.missing) > 0 {
		err = fmt.Errorf("%s is merged in from elsewhere in the file; remove it there", k.Name)
	}
	if err != nil {
		return route{}, err
	}
	last := len(r.members) - 1
	if t.holder(r, last).kind == list {
		return route{}, fmt.Errorf("line %d: without this item, the next would take its number; set the whole list", lineAt(t.text, r.members[last].start))
	}
	for last > missing.Depth && len(t.holder(r, last).members) == 1 && t.holder(r, last-1).kind == mapping {
		last--
	}
	return route{members: r.members[:last+1]}, nil
}

func (t tree) others(k key) []string {
	var own *node
	if r, err := t.route(k); err == nil && len(r.missing) == 0 {
		own = r.members[len(r.members)-1].value
	}
	var said []string
	var walk func(n *node, path string)
	walk = func(n *node, path string) {
		if n == own || own != nil && n.origin == own || n.isNull() {
			return
		}
		if n.kind == textual || n.kind == literal {
			said = append(said, path+n.meaning())
		}
		for _, m := range n.members {
			if m.name != mergeKey {
				walk(m.value, path+strconv.Quote(m.name))
			}
		}
	}
	walk(t.root, "")
	slices.Sort(said)
	return said
}

// nested returns a value inside the mappings that a path names. An earlier value is a
// literal that holds its spelling.
func (v value) nested(path []string) *node {
	n := v.tree
	if n == nil {
		n = &node{kind: literal, text: strings.TrimLeft(v.raw[0], " \t")}
	}
	for _, name := range slices.Backward(path) {
		n = &node{kind: mapping, members: []member{{name: name, value: n}}}
	}
	return n
}

// indentUnit returns the indentation of the first line that has any.
func (t tree) indentUnit() string {
	for line := range strings.Lines(t.text) {
		if bare := strings.TrimLeft(line, " \t"); bare != line && strings.TrimSpace(bare) != "" && !strings.ContainsAny(bare[:1], "#*") {
			return line[:len(line)-len(bare)]
		}
	}
	return "  "
}
