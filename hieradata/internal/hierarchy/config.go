// Package hierarchy turns a hiera.yaml and a scope into levels of files, reads
// those files, and walks them for a key. It is the only user of lyraproj/hiera,
// whose panics stop here. It knows neither what a value means nor how to merge.
package hierarchy

import (
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// The functions that a level may name. Nothing else is ever loaded.
const (
	yamlData  = "yaml_data"
	jsonData  = "json_data"
	eyamlData = "eyaml_lookup_key"
)

const (
	functionKeys = "data_hash lookup_key data_dig hiera3_backend"
	locationKeys = "path paths glob globs mapped_paths"
)

// A section is "defaults" or one level, as written.
type section struct {
	at                     tree.Place
	name, datadir          string
	functionKind, function string
	locationKey            string
	locations              []*tree.Value
	options                *tree.Value
}

// config is a hiera.yaml that Puppet would accept.
type config struct {
	defaults section
	levels   []section
	doubt    *doubt.Doubt
}

func parseConfig(root *tree.Value) (config, error) {
	c := config{
		doubt:    root.FirstDoubt(),
		defaults: section{at: root.Place, functionKind: "data_hash", function: yamlData},
		levels: []section{{
			at: root.Place, name: "Common", locationKey: "path",
			locations: []*tree.Value{tree.Text("common.yaml").At(root.Place)},
		}},
	}
	if version := root.Get("version"); version == nil || version.Kind != tree.Int || version.Text != "5" {
		at := tree.Place{File: root.File, Line: 1}
		if version != nil {
			at = version.Place
			if version.Text == "5" {
				return c, at.Errorf(`the version must be a number; write "version: 5", without quotes`)
			}
		}
		return c, at.Errorf(`only Hiera 5 is supported; write "version: 5" and use that format`)
	}
	if root.Get("default_hierarchy") != nil {
		return c, root.Keys[root.Find(tree.String, "default_hierarchy")].Errorf("default_hierarchy is only for Puppet modules; move its levels to the end of hierarchy")
	}
	err := checkKeys(root, "version defaults hierarchy plan_hierarchy")
	if defaults := root.Get("defaults"); err == nil && defaults != nil && defaults.Kind != tree.Null {
		c.defaults, err = parseSection(defaults, "datadir options "+functionKeys)
	}
	if levels := root.Get("hierarchy"); err == nil && levels != nil && levels.Kind != tree.Null {
		c.levels, err = parseLevels(levels)
	}
	if err != nil {
		return c, err
	}
	for _, level := range c.levels {
		if level.function == "" && c.defaults.function == "" {
			return c, level.at.Errorf(`level %q has no function; add "data_hash: yaml_data" to it or to defaults`, level.name)
		}
	}
	return c, nil
}

func parseLevels(list *tree.Value) ([]section, error) {
	if list.Kind != tree.List {
		return nil, list.Errorf(`hierarchy must be a list of levels, not %s; start each with "- name:"`, list.Kind)
	}
	var levels []section
	named := map[string]bool{}
	for _, item := range list.Items {
		level, err := parseSection(item, "name datadir options "+locationKeys+" "+functionKeys)
		switch {
		case err != nil:
			return nil, err
		case level.name == "":
			return nil, item.Errorf("the level has no name; add one")
		case named[level.name]:
			return nil, item.Errorf("two levels are named %q; rename one", level.name)
		case level.locationKey == "":
			return nil, item.Errorf("level %q names no file; add path, paths, glob, globs or mapped_paths", level.name)
		}
		named[level.name] = true
		levels = append(levels, level)
	}
	return levels, nil
}

func checkKeys(hash *tree.Value, allowed string) error {
	names := strings.Fields(allowed)
	for _, key := range hash.Keys {
		if !slices.Contains(names, key.Text) {
			return key.Errorf("unknown setting %q; here you can set %s", key.Text, strings.Join(names, ", "))
		}
	}
	return nil
}

func parseSection(hash *tree.Value, allowed string) (section, error) {
	s := section{at: hash.Place}
	if hash.Kind != tree.Hash {
		return s, hash.Errorf("expected a hash of settings, not %s", hash.Kind)
	}
	if err := checkKeys(hash, allowed); err != nil {
		return s, err
	}
	for i, key := range hash.Keys {
		if err := s.set(key, hash.Items[i]); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *section) set(key, v *tree.Value) error {
	if key.Text == "options" {
		if v.Kind != tree.Hash || v.Get("path") != nil || v.Get("uri") != nil {
			return key.Errorf("options must be a hash, without the reserved keys path and uri")
		}
		s.options = v
		return nil
	}
	texts, err := settingTexts(key, v)
	switch {
	case err != nil:
		return err
	case key.Text == "name":
		s.name = v.Text
	case key.Text == "datadir":
		s.datadir = v.Text
	case !slices.Contains(strings.Fields(locationKeys), key.Text):
		return s.setFunction(key, v.Text)
	case s.locationKey != "":
		return key.Errorf("a level takes %s or %s, not both; split it in two", s.locationKey, key.Text)
	default:
		s.locationKey, s.locations = key.Text, texts
	}
	return nil
}

// settingTexts returns the one string, or the list of them, that key takes.
func settingTexts(key, v *tree.Value) ([]*tree.Value, error) {
	texts := []*tree.Value{v}
	switch key.Text {
	case "paths", "globs":
		if texts = v.Items; v.Kind != tree.List || len(texts) == 0 {
			return nil, key.Errorf("%s must be a list that is not empty", key.Text)
		}
	case "mapped_paths":
		if texts = v.Items; v.Kind != tree.List || len(texts) != 3 {
			return nil, key.Errorf("mapped_paths must be a list of three: a variable, a name for each item, and a path")
		}
	}
	for _, text := range texts {
		if text.Kind != tree.String || text.Text == "" {
			return nil, text.Errorf("%s takes text that is not empty, and this is %s", key.Text, text.Kind)
		}
	}
	return texts, nil
}

func (s *section) setFunction(key *tree.Value, name string) error {
	if s.function != "" {
		return key.Errorf("set %s or %s, not both", s.functionKind, key.Text)
	}
	switch key.Text + ": " + name {
	case "data_hash: " + yamlData, "data_hash: " + jsonData, "lookup_key: " + eyamlData:
		s.functionKind, s.function = key.Text, name
		return nil
	}
	return key.Errorf("%s: %s is not built in, and plugins are never loaded; use data_hash: %s, data_hash: %s or lookup_key: %s",
		key.Text, name, yamlData, jsonData, eyamlData)
}
