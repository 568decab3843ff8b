package scripted

import (
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// maxBrief is the length of the longest value that a report shows in place.
const maxBrief = 200

// diffs describes a change of some attributes from have, which is nil for a new thing.
func (in instance) diffs(have values, changed []string, past memory) []step.Diff {
	diffs := make([]step.Diff, len(changed))
	for i, name := range changed {
		old, printed := have[name]
		diff := step.Diff{Field: name, From: summary(old), To: summary(in.Values[name])}
		switch {
		case in.hides(in.Kind.Attribute(name), past) || isPrivateKey(old) || isPrivateKey(in.Values[name]):
			if diff.To = secret.Placeholder; have != nil {
				diff.From = secret.Placeholder
			}
		case have != nil && !printed:
			diff.From = "(not read)"
		case diff.From != old.brief() || diff.To != in.Values[name].brief() || strings.Contains(old.text()+in.Values[name].text(), "\n"):
			diff.Patch = func(bool) string {
				before := step.TextFile{Path: name, Data: asLines(old)}
				if have != nil {
					before.Info = &hostfs.Info{}
				}
				return step.UnifiedDiff(before, asLines(in.Values[name]))
			}
		}
		diffs[i] = diff
	}
	return diffs
}

// summary does not cut a long value short, since half of a secret would escape redaction.
func summary(v value) string {
	if brief := v.brief(); len(brief) <= maxBrief {
		return brief
	}
	return fmt.Sprintf("(%d bytes)", len(v.text()))
}

func asLines(v value) []byte {
	text := v.text()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return []byte(text)
}

func isPrivateKey(v value) bool { return secret.IsPrivateKey([]byte(v.text())) }
