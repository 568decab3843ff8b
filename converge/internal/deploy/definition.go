package deploy

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/preview"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// definitionLength keeps the record of a thousand steps small.
const definitionLength = 16

// definitions returns a function that sums up all that a commit can change about a step:
// its attributes, its template's result, what it reads from the repository, and its kind block.
func (d *deployment) definitions(tree runenv.Tree) func(*desired.Step) string {
	files := &preview.Files{FS: tree.FS}
	return func(s *desired.Step) string {
		parts := s.AttributeTexts()
		if s.Rendered != cty.NilVal {
			rendered, _ := s.Rendered.UnmarkDeep()
			parts = append(parts, string(jsonvalue.Encode(rendered)))
		}
		if s.Kind.Definition != nil {
			parts = append(parts, kindBlockTexts(s.Kind.Definition)...)
		}
		for _, read := range s.Reads {
			if read.Ref.Origin == content.Repo {
				parts = append(parts, files.Digest(read.Ref.Path))
			}
		}
		return d.store.Key().Digest(parts...)[:definitionLength]
	}
}

// kindBlockTexts returns what decides how the steps of a defined kind act.
func kindBlockTexts(kind *step.Definition) []string {
	texts := []string{kind.Prelude, kind.Get, kind.List, kind.Set, kind.Remove, kind.Refresh, kind.User}
	for _, attribute := range kind.Attributes {
		if fallback, _ := attribute.Default.UnmarkDeep(); !fallback.IsNull() {
			texts = append(texts, attribute.Name, string(jsonvalue.Encode(fallback)))
		}
	}
	return texts
}
