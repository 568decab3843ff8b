package diag

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

const maxQuoted = 120 // characters

// Sources are the configs and templates whose lines diagnostics may quote. Hiera's
// files are never among them.
type Sources struct {
	secrets     *secret.Known
	secretNames func() []string
	files       map[string]*source
	loaded      int
}

type source struct {
	text     []byte
	order    int
	unparsed bool
	// hidden holds the attributes that may spell out a secret.
	hidden []*syntax.Attribute
}

// NewSources takes the secrets to mask, and the attributes whose values are secrets.
func NewSources(secrets *secret.Known, secretNames func() []string) *Sources {
	return &Sources{secrets: secrets, secretNames: secretNames, files: map[string]*source{}}
}

// Add makes a file quotable.
func (s *Sources) Add(name string, text []byte) {
	if known := s.files[name]; known == nil || !bytes.Equal(known.text, text) {
		s.files[name] = &source{text: text, order: math.MaxInt - 1}
	}
}

// MarkLoaded sorts the diagnostics of a config after those of the ones loaded before.
func (s *Sources) MarkLoaded(name string) {
	s.loaded++
	s.files[name].order = min(s.files[name].order, s.loaded)
}

// MarkUnparsed is MarkLoaded for a config whose secret attributes are not known.
func (s *Sources) MarkUnparsed(name string) {
	s.MarkLoaded(name)
	s.files[name].unparsed = true
}

// Hide keeps the value of an attribute from being quoted.
func (s *Sources) Hide(attribute *syntax.Attribute) {
	if file := s.files[attribute.File]; file != nil {
		file.hidden = append(file.hidden, attribute)
	}
}

// compare puts configs in the order of their precedence, then templates, then data.
func (s *Sources) compare(a, b syntax.Pos) int {
	order := func(at syntax.Pos) int {
		if file := s.files[at.File]; file != nil {
			return file.order
		}
		return math.MaxInt
	}
	return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Offset, b.Offset))
}

func (s *Sources) show(d *hcl.Diagnostic) Diagnostic {
	at := placeOf(d)
	shown := Diagnostic{Severity: SeverityError, Summary: lowerFirst(s.redact(d.Summary)), Detail: s.redact(d.Detail), File: at.File, Line: at.Line}
	if d.Severity == hcl.DiagWarning {
		shown.Severity = SeverityWarning
	}
	if file := s.files[at.File]; file != nil {
		var cut bool
		shown.Source, cut = s.quote(file, at.Line)
		// A parser's message may quote the text that it stumbled on.
		if cut && file.unparsed {
			shown.Detail = "The cause is hidden because the line may hold a secret. Check its quotes and escapes."
		}
	}
	return shown
}

// quote returns a line for showing, and whether its end was cut as a secret.
func (s *Sources) quote(file *source, number int) (shown string, cut bool) {
	line := strings.TrimSpace(input.Line(file.text, number))
	keep := s.beforeSecret(line)
	for _, attribute := range file.hidden {
		if attribute.Line == number {
			keep = min(keep, strings.IndexAny(line, "=:")+1)
		} else if attribute.Line < number && number <= attribute.EndLine {
			keep = 0
		}
	}
	if cut = keep < len(line); cut {
		line = strings.TrimSpace(line[:keep] + " " + secret.Placeholder)
	}
	return shorten(s.redact(line)), cut
}

func (s *Sources) redact(text string) string { return secret.MaskURLs(s.secrets.Redact(text)) }

// beforeSecret returns how much of line comes before the value of a secret
// attribute or a call of sensitive. It works on a file that does not parse.
func (s *Sources) beforeSecret(line string) int {
	keep := len(line)
	if at := strings.Index(line, "sensitive("); at >= 0 {
		keep = at
	}
	folded := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r // so that offsets stay
		}
		return unicode.ToLower(r)
	}, line)
	for _, name := range slices.Concat(s.secretNames(), []string{"access_key", "secret_key", "token", "ssh_key"}) {
		for _, rest, found := strings.Cut(folded, name); found; _, rest, found = strings.Cut(rest, name) {
			if value := strings.TrimLeft(rest, "\"' \t"); strings.HasPrefix(value, "=") || strings.HasPrefix(value, ":") {
				keep = min(keep, len(line)-len(value)+1)
			}
		}
	}
	return keep
}

func shorten(line string) string {
	if letters := []rune(line); len(letters) > maxQuoted {
		line = string(letters[:maxQuoted]) + "..."
	}
	return strings.ReplaceAll(line, "\t", " ")
}

// lowerFirst makes HCL's summaries start as ours do.
func lowerFirst(summary string) string {
	if len(summary) > 1 && summary[0] <= unicode.MaxASCII && unicode.IsLower(rune(summary[1])) {
		return string(unicode.ToLower(rune(summary[0]))) + summary[1:]
	}
	return summary
}
