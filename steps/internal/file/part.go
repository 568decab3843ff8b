package file

import (
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// The types of thing that are a part of a file, besides a line.
const (
	BlockThing   step.ThingType = "block"
	SettingThing step.ThingType = "setting"
)

// Part returns the thing for a named part of the file at dest. A step that sets the whole
// content of that file keeps the part from being pruned.
func Part(kind step.ThingType, dest, name string) step.Thing {
	return step.Thing{Type: kind, Name: dest + "#" + partEscaper.Replace(name)}
}

var partEscaper = strings.NewReplacer("%", "%25", "#", "%23")

func isPart(thing step.Thing) bool {
	return thing.Type == step.LineThing || thing.Type == BlockThing || thing.Type == SettingThing
}
