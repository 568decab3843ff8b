package lookup

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Variables are the top-level names of a scope.
type Variables map[string]cty.Value

// find returns a variable and the segments still to be dug. It digs as far as
// it can before converting, since facts may describe hundreds of interfaces.
func (v Variables) find(name string, segments []*tree.Value) (*tree.Value, []*tree.Value) {
	value, ok := v[name]
	if !ok {
		return nil, nil
	}
	for len(segments) > 0 && segments[0].Kind == tree.String && !value.IsNull() && value.Type().IsObjectType() && !doubt.On(value) {
		if !value.Type().HasAttribute(segments[0].Text) {
			return nil, nil
		}
		value, segments = value.GetAttr(segments[0].Text), segments[1:]
	}
	return tree.FromCty(value), segments
}
