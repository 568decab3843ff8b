package config

import (
	"bytes"
	"maps"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// Parsed spares later compiles the parsing of configs whose text has not changed.
// They still read every file and evaluate everything, so nothing can go stale.
// The zero value is ready, and nil keeps nothing. It serves one compile at a time.
type Parsed struct {
	// mu is for a compile that was abandoned, and may yet end a parse.
	mu    sync.Mutex
	files map[string]*parsedFile
}

type parsedFile struct {
	text     []byte
	file     *syntax.File
	warnings hcl.Diagnostics
	used     bool
}

// parse is syntax.Parse. Only the text is part of the key, as name decides ext.
func (p *Parsed) parse(name, ext string, text []byte) (*syntax.File, hcl.Diagnostics) {
	if p == nil {
		return syntax.Parse(name, ext, text)
	}
	if known := p.find(name, text); known != nil {
		return known.file, known.warnings
	}
	file, diags := syntax.Parse(name, ext, text)
	if !diags.HasErrors() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.files == nil {
			p.files = map[string]*parsedFile{}
		}
		p.files[name] = &parsedFile{text: text, file: file, warnings: diags, used: true}
	}
	return file, diags
}

func (p *Parsed) find(name string, text []byte) *parsedFile {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.files[name]
	if known == nil || !bytes.Equal(known.text, text) {
		return nil
	}
	known.used = true
	return known
}

// Trim forgets the files that no compile has read since the last Trim.
func (p *Parsed) Trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.files, func(_ string, known *parsedFile) bool {
		unused := !known.used
		known.used = false
		return unused
	})
}
