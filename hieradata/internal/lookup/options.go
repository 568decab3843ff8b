package lookup

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/merge"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

const optionsKey = "lookup_options"

// optionTable is lookup_options, merged from every level.
type optionTable struct {
	exact    tree.Value
	patterns []optionPattern
	// doubt is about lookup_options as a whole, and so about every key.
	doubt *doubt.Doubt
}

type optionPattern struct {
	keys    *regexp.Regexp
	options *tree.Value
}

// optionsFor returns the hash of options for a root key: its own entry, else
// that of the first pattern that matches.
func (s *search) optionsFor(root string) (*tree.Value, error) {
	if s.options == nil {
		table, err := s.readOptions()
		if err != nil {
			return nil, err
		}
		s.options = table
	}
	options := s.options.exact.Get(root)
	for _, pattern := range s.options.patterns {
		if options != nil {
			break
		}
		if pattern.keys.MatchString(root) {
			options = pattern.options
		}
	}
	if options == nil || options.Kind == tree.Null {
		return &tree.Value{Kind: tree.Hash, Doubt: s.options.doubt}, nil
	}
	if options.Kind != tree.Hash {
		return nil, options.Errorf("the lookup_options of %q must be a hash, such as {merge: deep}, not %s", root, options.Kind)
	}
	return options.WithDoubt(s.options.doubt), nil
}

func (s *search) readOptions() (*optionTable, error) {
	if err := s.enter(optionsKey); err != nil {
		return nil, err
	}
	defer s.leave()
	table := &optionTable{doubt: s.Hierarchy.Skipped(optionsKey)}
	all, err := s.root(request{optionsKey, merge.Strategy{Name: merge.Hash}}, nil)
	if err != nil || all == nil {
		return table, err
	}
	table.doubt = cmp.Or(table.doubt, all.Doubt)
	if all.Kind == tree.Null {
		return table, nil
	}
	if all.Kind != tree.Hash {
		return nil, all.Errorf("lookup_options must be a hash of keys, not %s", all.Kind)
	}
	for i, key := range all.Keys {
		if !strings.HasPrefix(key.Text, "^") {
			if all.Items[i].Kind != tree.Null {
				table.exact.Set(key, all.Items[i])
			}
			continue
		}
		// Translate the Ruby escapes that Go spells differently.
		spelled := strings.NewReplacer(`\\`, `\\`, `\Z`, `\z`, `\h`, `[[:xdigit:]]`).Replace(key.Text)
		pattern, err := regexp.Compile(spelled)
		if err != nil {
			return nil, key.Errorf("cannot use this lookup_options pattern: %v; write it without look-around or back-references", err)
		}
		table.patterns = append(table.patterns, optionPattern{pattern, all.Items[i]})
	}
	return table, nil
}
