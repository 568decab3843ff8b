// Package lookup owns the rules by which Puppet answers for a key: options,
// interpolation, decryption, digging and conversion. It does not know how files
// are found or parsed.
package lookup

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/crypt"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/hierarchy"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/merge"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// An Engine answers lookups and caches their results. It is not
// safe for concurrent use.
type Engine struct {
	Hierarchy *hierarchy.Hierarchy
	Variables Variables
	// Former, if set, are the variables before an upgrade. Text that they change has a doubt.
	Former Variables
	// Keyring returns the keys for a level. If it is nil, encrypted values are unknown.
	Keyring func(*hierarchy.Level) *crypt.Keyring
	// Fingerprints makes them digests of their ciphertexts instead.
	Fingerprints bool
	OnSecret     func(string)
	// OnVariable, if set, is called with the name and keys of each variable that is read.
	OnVariable func(path []string)

	options *optionTable
	merged  map[request]*tree.Value
	plain   map[string]string // by encrypted text
}

type request struct {
	root     string
	strategy merge.Strategy
}

// A Trace records how one lookup went.
type Trace struct {
	Strategy merge.Strategy
	Options  tree.Place // of the lookup_options entry, if that chose the strategy
	// Values holds each file that was searched, with nil if it lacked the key.
	Values map[*hierarchy.File]*tree.Value
}

// A search is one caller's lookup, with the nested lookups that interpolation makes.
type search struct {
	*Engine
	stack    []string // the keys and variables being resolved, outermost first
	budget   tree.Budget
	locals   *tree.Value
	inConfig bool // in hiera.yaml, where functions are not allowed
}

// Lookup returns the value of key, or nil and any doubt that it is really
// missing. trace may be nil.
func (e *Engine) Lookup(key string, strategy merge.Strategy, trace *Trace) (*tree.Value, *doubt.Doubt, error) {
	return (&search{Engine: e}).lookup(key, strategy, trace)
}

// Each returns the value of the root key in every file that has it, most specific first.
func (e *Engine) Each(root string) ([]*tree.Value, error) {
	s := &search{Engine: e, stack: []string{root}}
	var values []*tree.Value
	_, err := e.Hierarchy.Merge(merge.Strategy{}, func(file *hierarchy.File) (*tree.Value, error) {
		v, err := s.inFile(file, root)
		if v != nil {
			values = append(values, v)
		}
		return nil, err
	})
	return values, err
}

func (s *search) lookup(key string, strategy merge.Strategy, trace *Trace) (*tree.Value, *doubt.Doubt, error) {
	segments, err := hierarchy.SplitKey(key)
	if err != nil || segments[0].Text == optionsKey {
		return nil, nil, err
	}
	root := segments[0].Text
	if err := s.enter(key); err != nil {
		return nil, nil, err
	}
	defer s.leave()
	options, err := s.optionsFor(root)
	if err != nil {
		return nil, nil, err
	}
	var chosenAt tree.Place
	if written := options.Get("merge"); written != nil && strategy.Name == "" {
		if strategy, err = merge.Parse(written); err != nil {
			return nil, nil, err
		}
		chosenAt = written.Place
	}
	conversion := options.Get("convert_to")
	v, err := s.root(request{root, strategy}, trace)
	if trace != nil {
		trace.Strategy, trace.Options = strategy, chosenAt
		trace.markSecrets(conversion)
	}
	if err != nil {
		return nil, nil, err
	}
	skipped := s.Hierarchy.Skipped(root)
	if v == nil {
		return nil, skipped, nil
	}
	v, lost, err := dig(v.WithDoubt(skipped).WithDoubt(options.FirstDoubt()), segments[1:])
	if v != nil {
		v, err = s.convert(v, conversion)
	}
	return v, lost, err
}

func (t *Trace) markSecrets(conversion *tree.Value) {
	for file, v := range t.Values {
		if v != nil && conversionName(conversion) == sensitive {
			t.Values[file] = v.AsSecret()
		}
	}
}

func (s *search) enter(name string) error {
	if first := slices.Index(s.stack, name); first >= 0 {
		return fmt.Errorf("interpolation goes in a circle: %s -> %s; break it", strings.Join(s.stack[first:], " -> "), name)
	}
	if len(s.stack) > input.MaxDepth {
		return fmt.Errorf("interpolation is nested deeper than the limit of %d levels; shorten the chain", input.MaxDepth)
	}
	s.stack = append(s.stack, name)
	return nil
}

func (s *search) leave() { s.stack = s.stack[:len(s.stack)-1] }

// root returns the merged value of a root key.
func (s *search) root(r request, trace *Trace) (*tree.Value, error) {
	if v, ok := s.merged[r]; ok && trace == nil {
		return v, nil
	}
	v, err := s.Hierarchy.Merge(r.strategy, func(file *hierarchy.File) (*tree.Value, error) {
		v, err := s.inFile(file, r.root)
		if trace != nil {
			trace.Values[file] = v
		}
		return v, err
	})
	if err != nil {
		return nil, err
	}
	if s.merged == nil {
		s.merged = map[request]*tree.Value{}
	}
	s.merged[r] = v
	return v, nil
}

// inFile returns what one file gives for a root key, placed at the key.
func (s *search) inFile(file *hierarchy.File, root string) (*tree.Value, error) {
	data, err := file.Data()
	if data == nil {
		return nil, err
	}
	i := data.Find(tree.String, root)
	if i < 0 {
		return nil, nil
	}
	v, err := s.expand(data.Items[i], file.Level, 0)
	if err != nil {
		return nil, err
	}
	return v.At(data.Keys[i].Place), nil
}

// dig follows segments into v. A doubt about a hash or list on the way applies to
// the result too. Where the segments lead nowhere, it returns nil and that doubt.
func dig(v *tree.Value, segments []*tree.Value) (*tree.Value, *doubt.Doubt, error) {
	for _, segment := range segments {
		if v == nil || v.Kind == tree.Unknown {
			break
		}
		item, err := child(v, segment)
		if item == nil {
			return nil, v.Doubt, err
		}
		v = item.WithDoubt(v.Doubt)
	}
	return v, nil, nil
}

// child returns the part of v that segment names, or nil.
func child(v, segment *tree.Value) (*tree.Value, error) {
	switch {
	case v.Kind == tree.Null:
	case v.Kind == tree.Hash:
		if i := v.Find(segment.Kind, segment.Text); i >= 0 && v.Keys[i].File != nil {
			return v.Item(i).At(v.Keys[i].Place), nil
		} else if i >= 0 {
			return v.Item(i), nil
		}
	case v.Kind == tree.List && segment.Kind == tree.Int:
		i, _ := strconv.Atoi(segment.Text) // SplitKey wrote it
		if i >= 0 && i < len(v.Items) {
			return v.Item(i), nil
		}
	default:
		return nil, v.Errorf("cannot take %q from %s; the key has more parts than the value", segment.Text, v.Kind)
	}
	return nil, nil
}

// withPlace adds the file and line at to an error that has none.
func withPlace(err error, at tree.Place) error {
	if err == nil || errors.As(err, new(*input.Error)) {
		return err
	}
	return at.Errorf("%v", err)
}
