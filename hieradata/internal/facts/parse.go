package facts

import (
	"bytes"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/crypt"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/decode"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

type format func(*tree.File, []byte) (*tree.Value, error)

// Parse reads one file of facts into an object.
func Parse(name string, data []byte) (cty.Value, error) {
	return parse(name, data, decode.KeyValue)
}

// parse reads name=value lines with pairs, unless the name ends in .txt.
func parse(name string, data []byte, pairs format) (cty.Value, error) {
	text, err := input.Read(name, bytes.NewReader(data))
	if err != nil {
		return cty.NilVal, err
	}
	read := byExtension(name)
	if read == nil {
		read = func(file *tree.File, text []byte) (*tree.Value, error) { return byContent(file, text, pairs) }
	}
	v, err := read(&tree.File{Name: name}, text)
	switch {
	case err != nil:
		return cty.NilVal, err
	case v.Kind == tree.Null:
		return cty.EmptyObjectVal, nil
	case v.Kind != tree.Hash:
		return cty.NilVal, v.Errorf(`expected names with values, not %s; write "role: web" in YAML, or "role=web" in a .txt file`, v.Kind)
	}
	if err := checkEntries(v); err != nil {
		return cty.NilVal, err
	}
	facts, err := v.Cty()
	facts, _ = doubt.Split(facts) // a doubt about one name must not apply to the other facts
	return facts, err
}

// checkEntries refuses names that are not strings or numbers, and marks ciphertexts as doubtful.
func checkEntries(v *tree.Value) error {
	for i, item := range v.Items {
		if v.Kind == tree.Hash && v.Keys[i].Kind != tree.String && v.Keys[i].Kind != tree.Int && v.Keys[i].Kind != tree.Float {
			return v.Keys[i].Errorf("a name must be a string or a number, and YAML reads this one as %s; quote it", v.Keys[i].Kind)
		}
		if item.Kind == tree.String && crypt.HoldsCiphertext(item.Text) {
			v.Items[i] = item.WithDoubt(item.Misread("the value is encrypted, but facts are never decrypted", "Move it to an eyaml level of Hiera."))
		}
		if err := checkEntries(item); err != nil {
			return err
		}
	}
	return nil
}

func byExtension(name string) format {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml":
		return decode.FactsYAML
	case ".json":
		return decode.JSON
	case ".toml":
		return decode.TOML
	case ".txt":
		return decode.KeyValue
	}
	return nil
}

// byContent detects the format from the first line that is not blank or a comment.
func byContent(file *tree.File, text []byte, pairs format) (*tree.Value, error) {
	if bytes.HasPrefix(text, []byte("#!")) {
		return nil, tree.Place{File: file, Line: 1}.Errorf("this is a script, but it is not executable; set its mode to 755")
	}
	var first string
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			first = string(line)
			break
		}
	}
	name, _, assigns := strings.Cut(first, "=")
	switch {
	case strings.HasPrefix(first, "{"), strings.HasPrefix(first, "//"), strings.HasPrefix(first, "/*"):
		return decode.JSON(file, text)
	case strings.HasPrefix(first, "["):
		return decode.TOML(file, text)
	case !assigns || strings.Contains(name, ": "):
		return decode.FactsYAML(file, text)
	}
	// "n=1" is TOML too, but as in Facter it is the text "1". TOML is written "n = 1".
	if strings.HasSuffix(name, " ") || bytes.Contains(text, []byte("\n[")) {
		if v, err := decode.TOML(file, text); err == nil || hasTOMLStructure(text) {
			return v, err
		}
	}
	return pairs(file, text)
}

// hasTOMLStructure reports whether text has a TOML table or list. If so, a syntax
// error is reported, rather than the text read as name = value lines.
func hasTOMLStructure(text []byte) bool {
	return bytes.Contains(text, []byte("\n[")) || bytes.Contains(text, []byte(" = [")) || bytes.Contains(text, []byte(" = {"))
}
