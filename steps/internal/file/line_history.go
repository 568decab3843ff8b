package file

import (
	"encoding/json"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A lineHistory is what a named step remembers of its line, so that a new text can
// replace the old. It is stored in the kind's memo.
type lineHistory struct {
	// Digests are keyed digests of the last two texts, newest first. The older one
	// is what the file holds after a rollback, or after a write that failed.
	Digests []string `json:"digests"`
	// Preexisting says that the file had the setting before the step did, so a
	// prune must leave it.
	Preexisting bool `json:"preexisting,omitempty"`
}

func (l *Line) historyKey(turn step.Turn) string { return turn.Address + "\n" + l.Dest }

func (l *Line) history(turn step.Turn) lineHistory {
	var history lineHistory
	if l.Name != "" {
		_ = json.Unmarshal([]byte(turn.Memo.Get(l.historyKey(turn))), &history) // with none, the step starts afresh
	}
	return history
}

// previous returns the step's last text that is still in the file, or "" if that
// is the present one or there is none.
func (h lineHistory) previous(host *step.Host, file textFile, text string) string {
	for _, digest := range h.Digests {
		if digest == host.Key.Digest(text) {
			if file.copies(text) != nil {
				return ""
			}
		} else if found := file.withDigest(host, digest); found != "" {
			return found
		}
	}
	return ""
}

// withDigest returns the text of the lines that have a keyed digest, or "".
func (f textFile) withDigest(host *step.Host, digest string) string {
	if i := slices.IndexFunc(f.lines, func(line textLine) bool { return host.Key.Digest(line.text) == digest }); i >= 0 {
		return f.lines[i].text
	}
	return ""
}

// recorder returns what stores the step's present text, or nil if nothing is to be stored.
func (l *Line) recorder(host *step.Host, turn step.Turn, old lineHistory, previous string, preexisting bool) func() error {
	if l.Name == "" {
		return nil
	}
	next := lineHistory{Digests: []string{host.Key.Digest(l.Text.Value)}, Preexisting: preexisting}
	switch {
	case len(old.Digests) > 0 && old.Digests[0] == next.Digests[0]:
		return nil
	case previous != "":
		next.Digests = append(next.Digests, host.Key.Digest(previous))
	case len(old.Digests) > 0:
		next.Digests = append(next.Digests, old.Digests[0])
	}
	return func() error {
		note, err := json.Marshal(next)
		if err != nil {
			return err
		}
		return turn.Memo.Set(l.historyKey(turn), string(note))
	}
}
