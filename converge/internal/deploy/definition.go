package deploy

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/preview"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// definitionLength keeps the record of a thousand steps small.
const definitionLength = 16

// definitions returns a function that sums up all that a commit can change about a step:
// its attributes, its template's result, and what it reads from the repository.
func (d *deployment) definitions(tree runenv.Tree) func(*desired.Step) string {
	files := &preview.Files{FS: tree.FS}
	return func(s *desired.Step) string {
		parts := s.AttributeTexts()
		if s.Rendered != cty.NilVal {
			rendered, _ := s.Rendered.UnmarkDeep()
			parts = append(parts, string(jsonvalue.Encode(rendered)))
		}
		for _, read := range s.Reads {
			if read.Ref.Origin == content.Repo {
				parts = append(parts, files.Digest(read.Ref.Path))
			}
		}
		return d.store.Key().Digest(parts...)[:definitionLength]
	}
}
