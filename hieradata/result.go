package hieradata

import (
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Result is the answer to a lookup.
type Result struct {
	Value cty.Value // null if not found
	// Marked is Value with a mark on each part that is probably not what its author
	// meant. If the key is not found, a mark says that it may have been lost.
	Marked   cty.Value
	Found    bool
	Searched []string // every file of the hierarchy, most specific first; do not modify

	tree *tree.Value
}

// Origin is where a value was written.
type Origin struct {
	File string
	Line int
	Rank int // the file's place in the search: 0 is the most specific
}

func (h *Hiera) result(v *tree.Value, lost *doubt.Doubt) (Result, error) {
	if v == nil {
		null := cty.NullVal(cty.DynamicPseudoType)
		missing := Result{Value: null, Marked: doubt.Mark(null, lost), Searched: h.searched}
		h.warnOfDoubts(missing.Marked)
		return missing, nil
	}
	value, err := v.Cty()
	if err != nil {
		return Result{}, err
	}
	h.warnOfDoubts(value)
	return Result{Value: doubt.Strip(value), Marked: value, Found: true, Searched: h.searched, tree: v}, nil
}

// Origin returns where the value was written, or the part of it that path names
// by keys and list indexes. For an entry of a hash it is the key's line, in the
// most specific file that set it. A path that leads nowhere gives the origin of
// the last part that exists.
func (r Result) Origin(path ...string) Origin {
	if r.tree == nil {
		return Origin{}
	}
	at := follow(r.tree, path)
	if at.File == nil {
		return Origin{}
	}
	return Origin{File: at.File.Name, Line: at.Line, Rank: at.File.Rank}
}

func follow(v *tree.Value, path []string) tree.Place {
	at := v.Place
	for _, part := range path {
		i := position(v, part)
		if i < 0 {
			break
		}
		written := v.Items[i]
		if v.Kind == tree.Hash {
			written = v.Keys[i]
		}
		if written.File != nil {
			at = written.Place
		}
		v = v.Items[i]
	}
	return at
}

func position(v *tree.Value, part string) int {
	if i, err := strconv.Atoi(part); err == nil && v.Kind == tree.List && i < len(v.Items) {
		return i
	}
	if i := v.Find(tree.String, part); i >= 0 {
		return i
	}
	return slices.IndexFunc(v.Keys, func(key *tree.Value) bool { return cty.NormalizeString(key.Text) == part })
}
