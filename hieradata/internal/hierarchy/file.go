package hierarchy

import (
	"cmp"
	"fmt"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/decode"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// A File is one place where a level looks. It is read at most once.
type File struct {
	tree.File
	Level   *Level
	Pattern string // as written

	store   store
	path    string
	json    bool
	cache   *Cache
	read    bool
	content content
	err     error
}

// content is a parsed data file. It is zero if there is no such file.
type content struct {
	data *tree.Value // a hash
	// notAHash is set if the file holds something else, which Puppet skips.
	notAHash *doubt.Doubt
	// laterKeys holds the keys in YAML documents after the first, which Puppet skips too.
	laterKeys map[string]tree.Place
}

// Data returns the hash that the file holds, or nil if there is no such file.
func (f *File) Data() (*tree.Value, error) {
	if !f.read {
		f.read = true
		f.content, f.err = f.load()
	}
	return f.content.data, f.err
}

// Skipped returns a doubt if a file may hold key in a part that lookups skip.
func (h *Hierarchy) Skipped(key string) *doubt.Doubt {
	var found *doubt.Doubt
	for _, level := range h.Levels {
		for _, file := range level.Files {
			found = cmp.Or(found, file.skipped(key))
		}
	}
	return found
}

func (f *File) skipped(key string) *doubt.Doubt {
	_, _ = f.Data() // a lookup reports the error
	if at, ok := f.content.laterKeys[key]; ok {
		return at.Misread(fmt.Sprintf("the key %q is in a second YAML document, which is not read", key), "Remove the --- above it, or the whole document.")
	}
	return f.content.notAHash
}

func (f *File) load() (content, error) {
	if f.store.isOutside(f.path) {
		return content{}, nil
	}
	key := cacheKey{f.File, f.json}
	if cached, ok := f.cache.get(key); ok {
		return cached, nil
	}
	text, exists, err := f.store.read(f.path)
	if err != nil || !exists {
		return content{}, err
	}
	parse := parseYAML
	if f.json {
		parse = parseJSON
	}
	parsed, err := parse(&key.file, text)
	if err == nil {
		f.cache.put(key, parsed)
	}
	return parsed, err
}

func parseYAML(file *tree.File, text []byte) (content, error) {
	data, laterKeys, err := decode.DataYAML(file, text)
	if err != nil {
		return content{}, err
	}
	c := content{data: data, laterKeys: map[string]tree.Place{}}
	for _, key := range laterKeys {
		c.laterKeys[key.Text] = key.Place
	}
	if data.Kind != tree.Hash {
		c.data = &tree.Value{Kind: tree.Hash}
		if isEmpty := data.Text == "" && len(data.Items) == 0; !isEmpty {
			c.notAHash = data.Misread(fmt.Sprintf("the file holds %s, not a hash, so none of it is read", data.Kind),
				`Write "key: value" lines, with a space after each colon, or keep the file out of the hierarchy.`)
		}
	}
	return c, nil
}

func parseJSON(file *tree.File, text []byte) (content, error) {
	data, err := decode.JSON(file, text)
	if err != nil {
		return content{}, err
	}
	if data.Kind != tree.Hash {
		return content{}, data.Errorf("a data file must hold an object, not %s", data.Kind)
	}
	return content{data: data}, nil
}
