// Package decode turns the text of a data or facts file into a tree, with the
// types that Puppet's parsers give and within the limits on depth and aliases.
// It knows nothing of hierarchies or of what the data means.
package decode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// YAML reads text as Puppet does, but refuses keys in a second document. An empty
// document is null.
func YAML(file *tree.File, text []byte) (*tree.Value, error) {
	return oneDocument((&yamlReader{file: file}).read(text))
}

// FactsYAML is YAML, except that dates and :symbols are the text they look like.
func FactsYAML(file *tree.File, text []byte) (*tree.Value, error) {
	return oneDocument((&yamlReader{file: file, scalars: scalarReader{lenient: true}}).read(text))
}

// DataYAML returns the first document, which is all that Puppet reads, and the
// top-level keys of the later ones.
func DataYAML(file *tree.File, text []byte) (first *tree.Value, laterKeys []*tree.Value, err error) {
	return (&yamlReader{file: file}).read(text)
}

func oneDocument(first *tree.Value, laterKeys []*tree.Value, err error) (*tree.Value, error) {
	if len(laterKeys) > 0 {
		return nil, laterKeys[0].Errorf("this key is in a second YAML document, which is not read; remove the --- above it")
	}
	return first, err
}

type yamlReader struct {
	file    *tree.File
	scalars scalarReader
	anchors map[*yaml.Node]*tree.Value
	copies  tree.Budget
}

func (r *yamlReader) read(text []byte) (first *tree.Value, laterKeys []*tree.Value, err error) {
	document, loader, err := firstDocument(text)
	for reparsed := 0; err != nil; document, loader, err = firstDocument(text) {
		rewritten := rewriteForParser(text, err)
		if rewritten == nil || reparsed > maxReparsed {
			return nil, nil, r.syntaxError(text, err)
		}
		text, reparsed = rewritten, reparsed+len(text)
	}
	// A line to the left of the first one ends the document, and all that follows
	// would be lost. Other errors after a --- or ... are ignored, as in Puppet.
	laterKeys, err = r.laterKeys(loader)
	if strings.Contains(err.Error(), textBetweenDocuments) && !bytes.Contains(text, []byte("\n...")) {
		return nil, nil, r.syntaxError(text, err)
	}
	if len(document.Content) == 0 {
		return &tree.Value{Place: tree.Place{File: r.file}}, laterKeys, nil
	}
	r.anchors = map[*yaml.Node]*tree.Value{}
	first, err = r.value(document.Content[0], 0)
	return first, laterKeys, err
}

// firstDocument also returns the loader, from which later documents can be read.
func firstDocument(text []byte) (document yaml.Node, loader *yaml.Loader, err error) {
	// The parser counts blocks and brackets apart and follows no alias, so value checks the depth again.
	loader, err = yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(input.MaxDepth))))
	if err != nil {
		return document, nil, err
	}
	if err := loader.Load(&document); err != nil && !errors.Is(err, io.EOF) {
		return document, nil, err
	}
	return document, loader, nil
}

// laterKeys reads documents until it gets an error, which is io.EOF at the end.
func (r *yamlReader) laterKeys(loader *yaml.Loader) (keys []*tree.Value, err error) {
	for {
		var document yaml.Node
		if err := loader.Load(&document); err != nil {
			return keys, err
		}
		if len(document.Content) > 0 && document.Content[0].Kind == yaml.MappingNode {
			for pair := range slices.Chunk(document.Content[0].Content, 2) {
				keys = append(keys, tree.Text(pair[0].Value).At(tree.Place{File: r.file, Line: pair[0].Line}))
			}
		}
	}
}

// textBetweenDocuments is in the parser's error for text between documents.
const textBetweenDocuments = "<document start>"

// syntaxError places a parser's error, and adds the likely way out.
func (r *yamlReader) syntaxError(text []byte, err error) error {
	at := tree.Place{File: r.file, Line: 1}
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return at.Errorf("invalid YAML: %v", err)
	}
	// An error about a character has only a byte offset.
	at.Line = cmp.Or(failure.Mark.Line, input.LineAt(text, failure.Mark.Index))
	cause := failure.Message
	switch {
	case strings.HasPrefix(cause, "exceeded max depth"):
		return tooDeep(at)
	case strings.Contains(cause, "cannot start any token"):
		cause += "; indent with spaces, not tabs, and quote a value that starts with %, @ or `"
	case strings.Contains(cause, "unknown escape"):
		cause += "; put text with a backslash in single quotes"
	case strings.Contains(cause, "mapping values are not allowed"):
		cause += `; check the indentation, and quote a value that holds ": "`
	case strings.Contains(cause, "expected ':'"):
		at.Line, cause = failure.ContextMark.Line, cause+"; put a colon after the key, and a space after the colon"
	case strings.Contains(cause, textBetweenDocuments):
		cause = "this line is outside the data above it; start all top-level keys in the same column"
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name is left out: it may be a password that starts with a star.
		cause = "an alias has no anchor above it; quote a value that starts with *"
	case failure.ContextMark.Line > 0 && !strings.Contains(failure.ContextMsg, "a block") && !strings.Contains(failure.ContextMsg, "plain scalar"):
		// An open quote or bracket, or a key without a colon, is noticed only later.
		at.Line = failure.ContextMark.Line
	}
	at.Line = min(at.Line, input.LineAt(text, len(text)))
	return syntaxErrorAt(at, text, "YAML", cause)
}

func tooDeep(at tree.Place) error {
	return at.Errorf("the data is nested deeper than the limit of %d levels; flatten it", input.MaxDepth)
}

func (r *yamlReader) value(node *yaml.Node, depth int) (v *tree.Value, err error) {
	at := tree.Place{File: r.file, Line: node.Line}
	switch {
	case node.Kind == yaml.AliasNode:
		return r.alias(node, at, depth)
	case node.Kind == yaml.ScalarNode:
		v, err = r.scalars.read(node, at)
	case depth >= input.MaxDepth:
		return nil, tooDeep(at)
	case strings.HasPrefix(node.Tag, "!ruby/"), node.Tag == "!!set", node.Tag == "!!omap":
		return nil, at.Errorf("the tag %s is not allowed in data; remove it", node.Tag)
	case node.Kind == yaml.SequenceNode:
		v, err = r.list(node, at, depth)
	default:
		v, err = r.hash(node, at, depth)
	}
	if node.Anchor != "" {
		r.anchors[node] = v
	}
	return v, err
}

func (r *yamlReader) alias(node *yaml.Node, at tree.Place, depth int) (*tree.Value, error) {
	v := r.anchors[node.Alias]
	if v == nil {
		return nil, at.Errorf("the alias *%s is inside its own anchor; move it out", node.Value)
	}
	if err := r.copies.Count(v, depth); err != nil {
		return nil, at.Errorf("YAML aliases expand past %v; use fewer", err)
	}
	return v, nil
}

func (r *yamlReader) list(node *yaml.Node, at tree.Place, depth int) (*tree.Value, error) {
	list := &tree.Value{Place: at, Kind: tree.List, Items: make([]*tree.Value, len(node.Content))}
	for i, child := range node.Content {
		var err error
		if list.Items[i], err = r.value(child, depth+1); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (r *yamlReader) hash(node *yaml.Node, at tree.Place, depth int) (*tree.Value, error) {
	hash := &tree.Value{Place: at, Kind: tree.Hash}
	written := hash // without the entries that << brings in
	mergeLine := 0
	for pair := range slices.Chunk(node.Content, 2) {
		if err := checkPasted(r.file, pair[0], pair[1]); err != nil {
			return nil, err
		}
		key, err := r.value(pair[0], depth+1)
		if err != nil {
			return nil, err
		}
		item, err := r.value(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.Kind == tree.Symbol {
			key = tree.Text(key.Text).At(key.Place)
		}
		taggedString := pair[0].Style&yaml.TaggedStyle != 0 && pair[0].Tag == "!!str"
		if key.Text == "<<" && !taggedString {
			if written == hash {
				hash = hash.Empty()
				hash.SetAll(written)
			}
			if mergeKey(hash, item, pair[1]) {
				mergeLine = key.Line
				continue
			}
		}
		if written.Add(key, item); written != hash {
			hash.Set(key, written.Items[written.Find(key.Kind, key.Text)])
		}
	}
	if mergeLine > 0 {
		markOverridden(hash, written, mergeLine)
	}
	return hash, nil
}

// mergeKey applies "<<: item", which overrides the keys above it. It reports
// false if item cannot be merged, and "<<" is then an ordinary key.
func mergeKey(hash, item *tree.Value, written *yaml.Node) bool {
	sources := []*tree.Value{item}
	if written.Kind == yaml.SequenceNode {
		sources = item.Items
	}
	if slices.ContainsFunc(sources, func(v *tree.Value) bool { return v.Kind != tree.Hash }) {
		return false
	}
	for _, source := range slices.Backward(sources) {
		hash.SetAll(source)
	}
	return true
}

// markOverridden puts a doubt on each entry of hash in which the << at line has
// replaced a written one. Other YAML readers let the written one win.
func markOverridden(hash, written *tree.Value, line int) {
	for i, key := range written.Keys {
		j := hash.Find(key.Kind, key.Text)
		if hash.Items[j] != written.Items[i] && hash.Items[j].Identity() != written.Items[i].Identity() {
			cause := fmt.Sprintf("the value of %q is lost, because the << on line %d overrides the keys above it", key.Text, line)
			hash.Items[j] = hash.Items[j].WithDoubt(key.Misread(cause, "Move the << above this key, or remove the key."))
		}
	}
}
