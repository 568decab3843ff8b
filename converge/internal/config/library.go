package config

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

const (
	// libraryResolver names the library, unless a config has a resolver of that name.
	libraryResolver = "hpt"
	libraryScheme   = libraryResolver + "://"
	// libraryOrigin is that of the library's files. No resolver can have it as its name.
	libraryOrigin = "(library)"
	libraryExt    = ".toml"
)

// libraryImports returns all that can be imported from the library.
func (t *kindTable) libraryImports() []string {
	if t.definer == nil {
		return nil
	}
	names, _ := fs.Glob(t.definer.Library, "*"+libraryExt) // the pattern is well formed
	for i, name := range names {
		names[i] = libraryScheme + strings.TrimSuffix(name, libraryExt)
	}
	return names
}

// readLibrary logs no input, since the library is part of the program.
func (t *kindTable) readLibrary(name string, at syntax.Pos) ([]byte, hcl.Diagnostics) {
	if t.definer != nil {
		if text, err := fs.ReadFile(t.definer.Library, name+libraryExt); err == nil {
			return text, nil
		}
	}
	return nil, at.Error(fmt.Sprintf("cannot import: this version's library has no %s%s", libraryScheme, name), suggest.Among(libraryScheme+name, t.libraryImports()))
}

// libraryFileOf returns the import that defines a kind, or "".
func (t *kindTable) libraryFileOf(kindName string) string {
	for _, file := range t.libraryImports() {
		if text, _ := t.readLibrary(strings.TrimPrefix(file, libraryScheme), syntax.Pos{}); bytes.Contains(text, []byte("[kind."+kindName+"]")) {
			return file
		}
	}
	return ""
}
