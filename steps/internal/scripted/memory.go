package scripted

import (
	"encoding/json"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// uncertain is the digest of a value that a set has begun to change.
const uncertain = "?"

// memory is what a host remembers of one thing. Most things need none.
type memory struct {
	// Digests are those of the values last set, for the attributes that cannot be read back.
	Digests map[string]string `json:"digests,omitempty"`
	// Secret and Multiline name attributes by the values last set. The thing still has those
	// when the config has moved on.
	Secret    []string `json:"secret,omitempty"`
	Multiline []string `json:"multiline,omitempty"`
	// Process is a script that changes the thing, until it is seen to end.
	Process proc.ID `json:"process,omitempty"`
}

func recall(memo step.Memo, thing step.Thing) memory {
	remembered := memory{Digests: map[string]string{}}
	_ = json.Unmarshal([]byte(memo.Get(thing.String())), &remembered) // it is empty, or the state's checksum vouches for it
	return remembered
}

func (m memory) text() string {
	data, _ := json.Marshal(m) // it holds only text
	if string(data) == "{}" {
		return ""
	}
	return string(data)
}

func (m memory) store(memo step.Memo, thing step.Thing) error {
	if err := memo.Set(thing.String(), m.text()); err != nil {
		return fmt.Errorf("cannot record what was set: %w", err)
	}
	return nil
}
