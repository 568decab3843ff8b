package hieradata

import (
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/hierarchy"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// A SurveyedFile is a data file that some host may read, and the paths that it lists under one key.
type SurveyedFile struct {
	Name string
	// Loose says that the level's path fixes no folder or no extension, so that this may be no data file.
	Loose bool
	Paths []SurveyedPath
	// Keys are all those at the top of the file.
	Keys []SurveyedKey
	// Err is why a host that reads the file would fail.
	Err error
}

// A SurveyedKey is a key of a data file, and where it is written.
type SurveyedKey struct {
	Name   string
	Origin Origin

	value *tree.Value
}

// Literal returns the key's value as every host would read it. A hash lacks the entries that
// only a lookup can resolve, and any other value of that sort is not found.
func (k SurveyedKey) Literal() Result {
	literal := k.value
	if literal.Kind == tree.Hash {
		literal = k.value.Empty()
		for i, item := range k.value.Items {
			if !needsLookup(k.value.Keys[i]) && !needsLookup(item) {
				literal.Set(k.value.Keys[i], item)
			}
		}
	}
	value, err := literal.Cty()
	if err != nil || needsLookup(literal) {
		return Result{}
	}
	return Result{Value: doubt.Strip(value), Marked: value, Found: true, tree: literal}
}

// needsLookup reports whether v has an interpolation, an encrypted text or the usual knockout prefix.
func needsLookup(v *tree.Value) bool {
	return strings.Contains(v.Text, "%{") || strings.Contains(v.Text, "ENC[") || strings.HasPrefix(v.Text, "--") ||
		v.Secret || slices.ContainsFunc(v.Items, needsLookup)
}

// A SurveyedPath is one item of a list of paths.
type SurveyedPath struct {
	Origin Origin
	// Text has a * in the place of each interpolation, and Widened says that there was one.
	Text    string
	Widened bool
	// Loose says that Text then fixes no folder or no extension.
	Loose bool
}

// Survey is Gather for every scope at once, of a key that lists paths.
func (h *Hiera) Survey(key string) ([]SurveyedFile, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	candidates, err := h.engine.Hierarchy.Candidates()
	var files []SurveyedFile
	for _, candidate := range candidates {
		file := SurveyedFile{Name: candidate.Name, Loose: candidate.Loose, Keys: surveyKeys(candidate)}
		file.Paths, file.Err = surveyPaths(candidate, key)
		files = append(files, file)
	}
	return files, err
}

func surveyKeys(file hierarchy.Candidate) (keys []SurveyedKey) {
	data, err := file.Data()
	if err != nil || data == nil {
		return nil // surveyPaths reports the error
	}
	for i, key := range data.Keys {
		keys = append(keys, SurveyedKey{key.Text, Origin{File: file.Name, Line: key.Line}, data.Items[i]})
	}
	return keys
}

func surveyPaths(file hierarchy.Candidate, key string) (paths []SurveyedPath, err error) {
	list, err := file.Written(key)
	if list == nil || list.Kind == tree.Null {
		return nil, err
	}
	items := []*tree.Value{list}
	if list.Kind == tree.List {
		items = list.Items
	}
	for _, item := range items {
		if item.Kind != tree.String {
			return nil, item.Errorf("%s must be a list of paths", key)
		}
		path := SurveyedPath{Origin: Origin{File: file.Name, Line: item.Line}}
		path.Text, path.Widened = hierarchy.Widen(item.Text)
		path.Loose = path.Widened && hierarchy.IsLoose(path.Text)
		paths = append(paths, path)
	}
	return paths, nil
}
