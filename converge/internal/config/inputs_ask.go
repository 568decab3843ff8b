package config

import (
	"context"
	"os"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// An Asker gives today's answer to a question in desired.Inputs, as a compile with
// the same options would log it.
type Asker struct {
	ctx     context.Context
	options Options
}

// NewAsker reads nothing yet.
func NewAsker(ctx context.Context, options Options) *Asker {
	options.setDefaults()
	return &Asker{ctx, options}
}

// File asks about a file on the host or a remote one, whose resolver must be declared.
func (a *Asker) File(question desired.File) string {
	log := &inputLog{files: map[desired.File]bool{}}
	files, ref := &fileReader{ctx: a.ctx, options: &a.options, inputs: log}, question.Ref
	switch question.Access {
	case desired.Text:
		text, err := a.options.Content.ReadText(a.ctx, ref)
		log.addText(ref, text, err)
	case desired.Stat:
		_, _ = files.stat(ref)
	case desired.Glob:
		_, _ = files.glob(ref)
	case desired.List:
		entries, err := os.ReadDir(ref.Path)
		hieraInputs{log, content.Ref{Origin: content.Host}}.List(ref.Path, entries, err)
	case desired.Private:
		files.isPrivate(ref)
	case desired.Placeholders:
		_ = files.findPlaceholder(ref)
	}
	for answered := range log.files {
		return answered.Answer
	}
	return desired.Unreadable
}

// Environment returns the digest of a variable.
func (a *Asker) Environment(name string) string { return variableDigest(a.options.LookupEnv(name)) }

// Exports returns the digest of what hosts export under a name.
func (a *Asker) Exports(name string) string {
	if a.options.Exports == nil {
		return desired.Unreadable
	}
	host := ExportingHost(a.options.Scope)
	values, err := a.options.Exports(a.ctx, host, name)
	if err != nil {
		return desired.Unreadable
	}
	return values.Digest(host)
}

// Key returns the digest of a key that decrypts.
func (*Asker) Key(key desired.Key) string {
	return hieradata.KeySource{File: key.File, Variable: key.Variable}.Digest()
}

// HostKey returns the digest of the host key.
func (a *Asker) HostKey() string {
	if a.options.HostKey == nil {
		return desired.Unreadable
	}
	return hostKeyDigest(a.options.HostKey())
}
