package secret

import (
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
)

// A line of a longer secret is masked by itself only from this length on, so
// that the braces of a secret JSON file do not garble every message.
const minLineLength = 8

// A shorter secret is masked only as a word by itself. Masking it inside words
// would garble every message, and the gaps would spell it out.
const minInWordLength = 4

// Known is the set of secrets that this process has read. Marks keep secrets
// out of our own output; Known catches those that a library or a command
// prints. The zero value is ready, and it is safe for concurrent use.
type Known struct {
	mu    sync.RWMutex
	texts map[string]struct{}
}

// Add records a secret, with its single lines and its quoted form.
func (k *Known) Add(text string) {
	text = strings.TrimSpace(text)
	// The "*" that stands for no password hides nothing, and is in many messages.
	if len(text) <= 2 && strings.Trim(text, "*!") == "" {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.texts == nil {
		k.texts = map[string]struct{}{}
	}
	quoted := strconv.Quote(text)
	k.texts[text] = struct{}{}
	k.texts[quoted[1:len(quoted)-1]] = struct{}{}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= minLineLength {
			k.texts[line] = struct{}{}
		}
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
		k.Add(v.AsString())
	case inSecret && v.Type() == cty.Number:
		k.Add(v.AsBigFloat().Text('f', -1))
	}
}

// Redact replaces every known secret in text. Secrets that overlap are hidden
// as one, so that masking the first cannot expose the rest of the second.
func (k *Known) Redact(text string) string {
	hidden := k.cover(text)
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(Placeholder)
		}
	}
	return out.String()
}

// cover returns which bytes of text belong to a secret, or nil if none does.
func (k *Known) cover(text string) []bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	var hidden []bool
	for known := range k.texts {
		for from, covered := 0, 0; ; {
			offset := strings.Index(text[from:], known)
			if offset < 0 {
				break
			}
			start, end := from+offset, from+offset+len(known)
			if from = start + 1; len(known) < minInWordLength && (isWordAt(text, start-1) || isWordAt(text, end)) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for covered = max(covered, start); covered < end; covered++ {
				hidden[covered] = true
			}
		}
	}
	return hidden
}

func isWordAt(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i] < utf8.RuneSelf && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
}
