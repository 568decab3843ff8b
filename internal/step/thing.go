package step

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

// A Thing is something on the host that steps manage or rely on.
type Thing struct {
	Type ThingType `json:"type"`
	Name string    `json:"name"`
}

func (t Thing) String() string { return string(t.Type) + " " + t.Name }

// storedThing is a Thing without its methods for JSON.
type storedThing Thing

// MarshalJSON escapes a name that is not UTF-8, as a path may be: JSON would lose its bytes.
func (t Thing) MarshalJSON() ([]byte, error) {
	if !utf8.ValidString(t.Name) {
		t.Name = rawtext.Escape(t.Name)
	}
	return json.Marshal(storedThing(t))
}

// UnmarshalJSON undoes MarshalJSON.
func (t *Thing) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*storedThing)(t))
	t.Name = rawtext.Unescape(t.Name)
	return err
}

// Paths returns host paths as things.
func Paths(names ...string) []Thing {
	things := make([]Thing, len(names))
	for i, name := range names {
		things[i] = Thing{Type: PathThing, Name: name}
	}
	return things
}

// ThingType is the namespace of a thing's name.
type ThingType string

// The types of thing. A path is absolute and clean; a unit has its suffix.
const (
	PathThing    ThingType = "path"
	UserThing    ThingType = "user"
	GroupThing   ThingType = "group"
	UnitThing    ThingType = "unit"
	PackageThing ThingType = "package"
	ModuleThing  ThingType = "kernel module"
	// A LineThing is named by its file and a digest, since a line may be secret.
	LineThing ThingType = "line"
)
