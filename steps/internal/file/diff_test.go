package file

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestPatch(t *testing.T) {
	for name, c := range map[string]struct {
		setup string
		file  File
		want  string // "" means no patch at all
	}{
		"edit":           {"printf 'a\nb\n' >f", File{Content: text("a\nc\n")}, " a\n-b\n+c\n"},
		"new":            {":", File{Content: text("a\n")}, "+a\n"},
		"secret":         {"echo a >f", File{Content: secretText("b"), Perms: perms(0o644)}, ""},
		"private before": {"echo a >f; chmod 600 f", File{Content: text("b"), Perms: perms(0o644)}, step.PrivatePatch},
		"private after":  {"echo a >f", File{Content: text("b"), Perms: perms(0o711)}, step.PrivatePatch},
		"private new":    {":", File{Content: text("b"), Perms: perms(0o600)}, step.PrivatePatch},
		"binary":         {`printf '\0' >f`, File{Content: text("b")}, "binary"},
		"huge":           {"echo a >f", File{Content: text(strings.Repeat("x", step.MaxPatchInput+1))}, "larger than"},
	} {
		t.Run(name, func(t *testing.T) {
			h := steptest.NewHost(t)
			h.Sh("umask 022; " + c.setup)
			c.file.Dest = h.Repo + "/f"
			change, err := h.Plan(&c.file)
			if err != nil {
				t.Fatal(err)
			}
			patch := change.Diffs[0].Patch
			if (patch == nil) != (c.want == "") {
				t.Fatalf("got a patch: %t, want %q", patch != nil, c.want)
			}
			if patch != nil && !strings.Contains(patch(false), c.want) {
				t.Errorf("got %q, want %q in it", patch(false), c.want)
			}
		})
	}
}
