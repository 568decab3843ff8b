package file

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// marked spells out the markers, which these tests write as <b and b>.
var marked = strings.NewReplacer("<b", "# BEGIN hpt-agent b", "b>", "# END hpt-agent b", "<o", "# BEGIN hpt-agent b 2", "o>", "# END hpt-agent b 2").Replace

func blockIn(t *testing.T, old string, b Block) *Block {
	b.Name, b.Dest = "b", filepath.Join(t.TempDir(), "conf")
	if b.Comment == "" {
		b.Comment = "#"
	}
	if err := os.WriteFile(b.Dest, []byte(marked(old)), 0o644); err != nil {
		t.Fatal(err)
	}
	return &b
}

func wantBlockFile(t *testing.T, b *Block, want string) {
	t.Helper()
	if got, _ := os.ReadFile(b.Dest); string(got) != marked(want) {
		t.Errorf("the file holds %q, want %q", got, marked(want))
	}
}

func TestBlockEdits(t *testing.T) {
	x, match := &step.Text{Value: "x\n"}, &step.Text{Value: "Match User a\n  y\n"}
	for name, c := range map[string]struct {
		block     Block
		old, want string
	}{
		"mark, CRLF and no last end": {Block{Content: &step.Text{Value: "$(x) \\1\n\n%"}}, "\ufeffa\r\nz", "\ufeffa\r\nz\r\n<b\r\n$(x) \\1\r\n\r\n%\r\nb>\r\n"},
		"replaced in place":          {Block{Content: x}, "<o\no>\na\n<b\n1\n2\nb>\nz", "<o\no>\na\n<b\nx\nb>\nz"},
		"emptied":                    {Block{Content: &step.Text{}}, "<b\n1\nb>\n", "<b\nb>\n"},
		"another comment":            {Block{Content: x, Comment: "<!--"}, "<b\nx\nb>\n", "<!-- BEGIN hpt-agent b -->\nx\n<!-- END hpt-agent b -->\n"},
		"moved to its section":       {Block{Content: x, After: `^\[s\]`}, "[s]\n1\n[t]\n<b\nx\nb>\n", "[s]\n<b\nx\nb>\n1\n[t]\n"},
		"not into another block":     {Block{Content: x, Before: "^Match"}, "1\n<o\nMatch User a\no>\n", "1\n<b\nx\nb>\n<o\nMatch User a\no>\n"},
		"a section at the end":       {Block{Content: match}, "Match User z\n  1\n", "Match User z\n  1\n<b\nMatch User a\n  y\nb>\n"},
		"a section takes no lines":   {Block{Content: match, After: "^1"}, "1\n2\n", "1\n2\n<b\nMatch User a\n  y\nb>\n"},
		"its anchor is gone":         {Block{Content: x, After: "^gone"}, "<b\nx\nb>\n", "<b\nx\nb>\n"},
		"removed":                    {Block{Absent: true}, "a\n<b\nx\nb>\nz", "a\nz"},
	} {
		t.Run(name, func(t *testing.T) {
			h, b := steptest.NewHost(t), blockIn(t, c.old, c.block)
			if _, err := h.Take(t.Context(), b, h.Turn(b)); err != nil {
				t.Fatal(err)
			}
			wantBlockFile(t, b, c.want)
		})
	}
}

func TestBlockRefusals(t *testing.T) {
	x := &step.Text{Value: "x"}
	for want, c := range map[string]struct {
		block Block
		old   string
	}{
		"line 2: the block begins here": {Block{Content: x}, "a\n<b\nx\nz\n"},
		"line 1: the block begins here": {Block{Absent: true}, "<b\n<o\no>\nb>\n"},
		"line 2: the block ends here":   {Block{Content: x}, "x\nb>\n"},
		"is also at line 1":             {Block{Content: x}, "<b\nb>\n<b\nb>\n"},
		"the block would be under":      {Block{Content: x}, "Match User a\n"},
		"could go in several sections":  {Block{Content: x}, "[a]\n[b]\n"},
		"would take in line 2":          {Block{Content: &step.Text{Value: "[s]"}, Before: "^2"}, "1\n2\n"},
		"matches after":                 {Block{Content: x, After: "^2"}, "1\n"},
		"holds the marker":              {Block{Content: &step.Text{Value: marked("b>")}}, ""},
		"everyone can read it":          {Block{Content: &step.Text{Value: "x", Secret: true}}, ""},
	} {
		t.Run(want, func(t *testing.T) {
			h, b := steptest.NewHost(t), blockIn(t, c.old, c.block)
			h.Sh(`cd "${1%/*}"; chmod 755 . ..`, b.Dest)
			h.Fails(b, want)
			wantBlockFile(t, b, c.old)
		})
	}
}

func TestPruneSparesAnEditedBlock(t *testing.T) {
	h, b := steptest.NewHost(t), blockIn(t, "a\n<b\nx\nmine\nb>\n", Block{Content: &step.Text{Value: "x"}})
	h.Converge(h.Orphan(BlockKind(), b, true), "")
	h.Warned("something else has edited it")
	h.Converge(b, "update; content lines 2 to 5>1 byte")
	h.Converge(h.Orphan(BlockKind(), b, true), "remove; content lines 2 to 4>absent")
	wantBlockFile(t, b, "a\n")
}
