package secret

import (
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

// A line of a longer secret is masked by itself only from this length on, so
// that the braces of a secret JSON file do not garble every message.
const minLineLength = 8

// A shorter secret is masked only as a word by itself. Masking it inside words
// would garble every message, and the gaps would spell it out.
const minInWordLength = 4

// maxLayers is how many encodings are undone in a row, as for base64 in a URL in JSON.
const maxLayers = 3

// Known is the set of secrets that this process has read. Marks keep secrets
// out of our own output; Known catches those that a library or a command
// prints. The zero value is ready, and it is safe for concurrent use.
//
// It decodes the text that it is given, and never encodes a secret. So adding one
// is cheap, and the cost of a search does not grow with their number.
type Known struct {
	mu sync.RWMutex
	// byPrefix has the secrets by their first minInWordLength bytes, and short the rest.
	byPrefix map[string][]string
	short    []string
	// firstBytes saves most lookups in byPrefix, and shortest most decoding.
	firstBytes [256]bool
	shortest   int

	// behind is set for a Tee, which holds nothing but added.
	behind *Known
	added  map[string]bool
}

// Add records a secret and its single lines. If it is text in base64, that text is
// a secret too.
func (k *Known) Add(text string) {
	if k.behind != nil {
		k.handOn(text)
		return
	}
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && len(decoded) >= minLineLength && utf8.Valid(decoded) {
		k.Add(string(decoded))
	}
	text = strings.TrimSpace(text)
	// The "*" that stands for no password hides nothing, and is in many messages.
	if len(text) <= 2 && strings.Trim(text, "*!") == "" {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.add(text)
	k.add(strings.Join(strings.Fields(text), " ")) // as an unquoted $VARIABLE, or a one-line message, shows it
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= minLineLength {
			k.add(line)
		}
	}
}

func (k *Known) add(text string) {
	if len(text) < minInWordLength {
		if !slices.Contains(k.short, text) {
			k.short = append(k.short, text)
		}
		return
	}
	if k.byPrefix == nil {
		k.byPrefix, k.shortest = map[string][]string{}, len(text)
	}
	if prefix := text[:minInWordLength]; !slices.Contains(k.byPrefix[prefix], text) {
		k.byPrefix[prefix] = append(k.byPrefix[prefix], text)
		k.firstBytes[text[0]], k.shortest = true, min(k.shortest, len(text))
	}
}

// AddValue records every string and number that is marked inside v.
func (k *Known) AddValue(v cty.Value) {
	if In(v) {
		k.addMarked(v, false)
	}
}

func (k *Known) addMarked(v cty.Value, inSecret bool) {
	inSecret = inSecret || On(v)
	v, _ = v.Unmark()
	switch {
	case v.IsNull() || !v.IsKnown():
	case v.CanIterateElements():
		for _, element := range v.Elements() {
			k.addMarked(element, inSecret)
		}
	case inSecret && v.Type() == cty.String:
		k.Add(rawtext.Unescape(v.AsString()))
	case inSecret && v.Type() == cty.Number:
		k.Add(v.AsBigFloat().Text('f', -1))
	}
}

// Redact replaces every known secret in text, also where it is escaped or in base64
// or hex. Secrets that overlap are hidden as one, so that masking the first cannot
// expose the rest of the second.
func (k *Known) Redact(text string) string {
	if k.behind != nil {
		return k.behind.Redact(text)
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.byPrefix == nil && k.short == nil {
		return text
	}
	found := k.find(text, maxLayers)
	if found == nil {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i, hidden := range found {
		if i == 0 || hidden.start > done {
			out.WriteString(text[done:hidden.start])
			out.WriteString(Placeholder)
		}
		done = max(done, hidden.end)
	}
	out.WriteString(text[done:])
	return out.String()
}

// find returns where text holds a secret, under up to so many layers of encoding.
func (k *Known) find(text string, layers int) []span {
	found := append(k.findLong(text), k.findShort(text)...)
	if layers == 0 {
		return found
	}
	for _, e := range escapings {
		if strings.IndexByte(text, e.lead) < 0 {
			continue
		}
		escaped := e.decode(text)
		if decoded := collect(escaped, len(text)); decoded != text {
			found = append(found, origins(escaped, 0, k.find(decoded, layers-1))...)
		}
	}
	if k.byPrefix == nil {
		return found
	}
	for _, r := range radixes {
		for run := range r.runs(text, k.shortest) {
			for skip := range r.group {
				digits := r.decode(text[run.start:run.end], skip)
				found = append(found, origins(digits, run.start, k.findInBytes(collect(digits, run.end-run.start), layers-1))...)
			}
		}
	}
	return found
}

// findInBytes is for what digits decode to. Most runs are only words or paths, and give
// noise, in which further layers would cost time and a short secret would turn up by chance.
func (k *Known) findInBytes(decoded string, layers int) []span {
	const minText = 12
	printable := 0
	for i := range len(decoded) {
		if c := decoded[i]; ' ' <= c && c <= '~' || c == '\n' {
			printable++
		}
	}
	if printable < minText || printable*5 < len(decoded)*4 {
		return k.findLong(decoded)
	}
	return k.find(decoded, layers)
}

func (k *Known) findLong(text string) (found []span) {
	for at := 0; at+minInWordLength <= len(text); at++ {
		if !k.firstBytes[text[at]] {
			continue
		}
		for _, known := range k.byPrefix[text[at:at+minInWordLength]] {
			if strings.HasPrefix(text[at:], known) {
				found = append(found, span{at, at + len(known)})
			}
		}
	}
	return found
}

func (k *Known) findShort(text string) (found []span) {
	for _, known := range k.short {
		for at := range len(text) {
			if end := at + len(known); strings.HasPrefix(text[at:], known) && !isWordAt(text, at-1) && !isWordAt(text, end) {
				found = append(found, span{at, end})
			}
		}
	}
	return found
}

func collect(bytes decoding, size int) string {
	var text strings.Builder
	text.Grow(size)
	for b := range bytes {
		text.WriteByte(b)
	}
	return text.String()
}

// origins turns spans of a decoded text into spans of the text in which its
// encoding begins at offset.
func origins(bytes decoding, offset int, found []span) []span {
	if found == nil {
		return nil
	}
	var sources []span
	for _, source := range bytes {
		sources = append(sources, source)
	}
	for i, s := range found {
		found[i] = span{offset + sources[s.start].start, offset + sources[s.end-1].end}
	}
	return found
}

func isWordAt(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i] < utf8.RuneSelf && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
}
