package hierarchy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lyraproj/hiera/api"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// SplitKey splits a dotted key into its root and the strings and integers that
// dig into it. A quoted segment is a string and may hold dots.
func SplitKey(key string) (segments []*tree.Value, err error) {
	if !strings.ContainsAny(key, `.'"`) {
		return []*tree.Value{tree.Text(key)}, nil
	}
	if strings.ContainsAny(key, `'"`) {
		segments = splitQuoted(key)
	} else {
		segments = splitPlain(key)
	}
	if segments == nil || segments[0].Kind != tree.String {
		return nil, fmt.Errorf(`%q is not a valid key; write name.part.0, and quote a part that holds a dot: name."a.b"`, key)
	}
	return segments, nil
}

func splitPlain(key string) (segments []*tree.Value) {
	defer func() {
		if recover() != nil {
			segments = nil
		}
	}()
	for _, part := range api.NewKey(key).Parts() {
		segments = append(segments, bareSegment(fmt.Sprint(part)))
	}
	return segments
}

// splitQuoted is ours because the library reads a quoted number as an index.
func splitQuoted(key string) []*tree.Value {
	var segments []*tree.Value
	for more := true; more; {
		part := strings.TrimSpace(key)
		if part != "" && (part[0] == '"' || part[0] == '\'') {
			inside, after, closed := strings.Cut(part[1:], part[:1])
			if after, key, more = strings.Cut(after, "."); !closed || inside == "" || strings.TrimSpace(after) != "" {
				return nil
			}
			segments = append(segments, tree.Text(inside))
			continue
		}
		if part, key, more = strings.Cut(key, "."); part == "" || strings.ContainsAny(part, `'"`) {
			return nil
		}
		segments = append(segments, bareSegment(part))
	}
	return segments
}

func bareSegment(text string) *tree.Value {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return tree.Integer(n)
	}
	return tree.Text(text)
}
