package kept

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// givenDigest sums up what a compile is given, rather than asks for. It is "" for one
// that is not to be kept. A variable may be a secret, so the digest is never stored as it is.
func givenDigest(tree string, options config.Options) string {
	if len(options.Files) > 0 || options.Offline || options.Fingerprints || options.Explain {
		return ""
	}
	scope := options.Scope
	return digest(func(e *encoder) {
		e.text(fmt.Sprintf("%q %q %t %t", []string{tree, options.WorkDir, scope.Host, scope.Hostname()}, options.Keys, options.Upgrading, options.Content.MustPin))
		e.cty(cty.ObjectVal(scope.Vars))
		e.cty(cty.ObjectVal(scope.Replace))
		for _, name := range slices.Sorted(maps.Keys(options.Vars)) {
			e.text(fmt.Sprintf("%q=%q", name, options.Vars[name]))
		}
		for _, kind := range options.Kinds {
			e.text(kind.Name)
		}
	})
}

// factsDigest sums up the facts that a compile has read. Inputs has their JSON, which
// leaves out their doubts, and those of the hashes that hold them.
func factsDigest(facts cty.Value, inputs *desired.Inputs) string {
	return digest(func(e *encoder) {
		for _, read := range inputs.Facts {
			e.along(facts, read.Path)
		}
	})
}

// along writes what an expression meets on its way down a path.
func (e *encoder) along(value cty.Value, path []string) {
	for _, key := range path {
		plain, marks := value.Unmark()
		if plain.IsNull() || !plain.Type().IsObjectType() {
			break
		}
		e.text(key)
		e.marks(marks)
		if !plain.Type().HasAttribute(key) {
			e.cty(cty.NilVal)
			return
		}
		value = plain.GetAttr(key)
	}
	e.text("")
	e.cty(value)
}

// digest returns "" if something cannot be written.
func digest(write func(*encoder)) string {
	e := newEncoder(nil)
	if write(e); e.err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(e.data))
}

// canAskAgain reports whether anything short of a compile can tell that inputs are unchanged.
func canAskAgain(inputs *desired.Inputs) bool {
	return len(inputs.DataSources) == 0 &&
		!slices.ContainsFunc(inputs.Files, func(file desired.File) bool { return file.Answer == desired.Unreadable }) &&
		!slices.ContainsFunc(inputs.Keys, func(key desired.Key) bool { return key.Digest == "" })
}

// private are the inputs from which a compile can learn a secret that the state
// directory does not hold anyway.
type private struct {
	Files       []desired.File
	Environment []desired.Variable
	Keys        []desired.Key
	HostKey     string
}

func isPrivate(file desired.File) bool {
	return file.Ref.Origin == content.Host && file.Access == desired.Text
}

func privateOf(inputs *desired.Inputs) private {
	p := private{Environment: inputs.Environment, Keys: inputs.Keys, HostKey: inputs.HostKey}
	for _, file := range inputs.Files {
		if isPrivate(file) {
			p.Files = append(p.Files, file)
		}
	}
	return p
}

// An answerer is a config.Asker, or stands in for one.
type answerer interface {
	File(desired.File) string
	Environment(name string) string
	Key(desired.Key) string
	HostKey() string
}

// answeredBy returns the same questions with other answers.
func (p private) answeredBy(a answerer) private {
	p.Files, p.Environment, p.Keys = slices.Clone(p.Files), slices.Clone(p.Environment), slices.Clone(p.Keys)
	for i, file := range p.Files {
		p.Files[i].Answer = a.File(file)
	}
	for i, variable := range p.Environment {
		p.Environment[i].Digest = a.Environment(variable.Name)
	}
	for i, key := range p.Keys {
		p.Keys[i].Digest = a.Key(key)
	}
	if p.HostKey != "" {
		p.HostKey = a.HostKey()
	}
	return p
}

func (p private) unchanged(ctx context.Context, options config.Options) bool {
	now := p.answeredBy(config.NewAsker(ctx, options))
	return slices.Equal(p.Files, now.Files) && slices.Equal(p.Environment, now.Environment) && slices.Equal(p.Keys, now.Keys) && p.HostKey == now.HostKey
}

func exportsUnchanged(ctx context.Context, options config.Options, inputs *desired.Inputs) bool {
	asker := config.NewAsker(ctx, options)
	return !slices.ContainsFunc(inputs.Exports, func(read desired.Variable) bool { return asker.Exports(read.Name) != read.Digest })
}

// otherFilesUnchanged asks the host's remaining questions, and then the remotes'. Files
// of the repository cannot change, since the tree is given.
func otherFilesUnchanged(ctx context.Context, options config.Options, inputs *desired.Inputs) bool {
	asker := config.NewAsker(ctx, options)
	for _, remote := range []bool{false, true} {
		for _, file := range inputs.Files {
			if file.Ref.Origin != content.Repo && !isPrivate(file) && file.Ref.Remote() == remote && asker.File(file) != file.Answer {
				return false
			}
		}
	}
	return true
}
