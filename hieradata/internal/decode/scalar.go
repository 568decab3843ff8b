package decode

import (
	"encoding/base64"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// Converting a number takes quadratic time, and cty keeps about 150 digits.
const maxDigits = 150

// scalarReader types YAML scalars as Ruby's Psych does: YAML 1.1, with quirks.
type scalarReader struct {
	lenient bool           // dates and symbols are strings
	shapes  *regexp.Regexp // compiled only for a file that needs it
}

// The groups of shapes.
const (
	shapeDate = 1 + iota
	shapeBase60
	shapeFloat
	shapeInteger
)

const shapes = `^(?:` +
	`(-?\d{4}-\d\d?-\d\d?(?:[Tt]|\s+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:\s*(?:Z|[-+]\d\d?:?(?:\d\d)?))?` +
	`|\d{4}-(?:1[012]|0?\d)-(?:3[01]|[012]?\d))` +
	`|([-+]?\d[\d_]*(?::[0-5]?\d){1,2}(?:\.[\d_]*)?)` +
	`|([-+]?(?:\d[\d_,]*\.\d*|\.\d+)(?:[eE][-+]\d+)?)` +
	`|([-+]?(?:0b[01_,]+|0[0-7_,]*|[1-9](?:[,_]?\d)*|0x[\da-fA-F_,]+))` +
	`)$`

func (r *scalarReader) read(node *yaml.Node, at tree.Place) (*tree.Value, error) {
	v := &tree.Value{Place: at, Kind: tree.String, Text: node.Value}
	if node.Style&yaml.TaggedStyle == 0 {
		if node.Style != 0 {
			return v, nil
		}
		return v, r.plain(markPasted(v))
	}
	switch tag := strings.TrimLeft(node.Tag, "!"); {
	case tag == "str":
		return v, nil
	case tag == "binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(v.Text), ""))
		if err != nil {
			return nil, at.Errorf("the !!binary value is not base64")
		}
		v.Text = string(data)
		return v, nil
	case tag == "float":
		if err := r.plain(v); err != nil {
			return nil, err
		}
		f, err := strconv.ParseFloat(v.Text, 64)
		if err != nil {
			return nil, at.Errorf("the !!float value is not a number")
		}
		return tree.Number(f).At(at).SetWritten(node.Value), nil
	case tag == "ruby/sym", tag == "ruby/symbol":
		v.Kind = tree.Symbol
		return v, nil
	case strings.HasPrefix(tag, "ruby/"):
		return nil, at.Errorf("the tag %s is not allowed in data; remove it", node.Tag)
	case tag != "" && !strings.HasPrefix(node.Tag, "!!"):
		// The tag is not shown: it may be the start of a password.
		v.Doubt = v.Misread("the value starts with !, so its first word is read as a YAML tag and left out",
			"Put the value in quotes, or remove the tag. Tags such as !vault and !include are not supported.")
	}
	return v, r.plain(v)
}

// plain gives the string v the type that it has when it is not quoted.
func (r *scalarReader) plain(v *tree.Value) error {
	defer v.SetWritten(v.Text)
	if len(v.Text) <= len("false") && word(v) {
		return nil
	}
	switch first := v.Text[0]; {
	case strings.Contains(v.Text, "\n"):
	case first == ':' && len(v.Text) > 1 && !r.lenient:
		v.Kind, v.Text = tree.Symbol, strings.Trim(v.Text[1:], `"'`)
	case first >= '1' && first <= '9' && len(v.Text) <= maxDigits && strings.Trim(v.Text, "0123456789") == "":
		v.Kind = tree.Int
	case strings.IndexByte("0123456789+-.", first) >= 0:
		return r.numeric(v)
	}
	return nil
}

func word(v *tree.Value) bool {
	switch strings.ToLower(v.Text) {
	case "", "~", "null":
		v.Kind, v.Text = tree.Null, ""
	case "yes", "true", "on":
		v.Kind, v.Text = tree.Bool, "true"
	case "no", "false", "off":
		v.Kind, v.Text = tree.Bool, "false"
	case ".inf", "+.inf":
		setFloat(v, math.Inf(1))
	case "-.inf":
		setFloat(v, math.Inf(-1))
	case ".nan":
		setFloat(v, math.NaN())
	default:
		return false
	}
	return true
}

func setFloat(v *tree.Value, f float64) { v.Kind, v.Text = tree.Float, tree.Number(f).Text }

func (r *scalarReader) numeric(v *tree.Value) error {
	if len(v.Text) > maxDigits {
		if strings.Trim(v.Text, "0123456789") == "" {
			return v.Errorf("a number has more than %d digits; quote it", maxDigits)
		}
		return nil
	}
	if r.shapes == nil {
		r.shapes = regexp.MustCompile(shapes)
	}
	match := r.shapes.FindStringSubmatch(v.Text)
	if match == nil {
		return nil
	}
	digits := strings.ReplaceAll(strings.ReplaceAll(v.Text, "_", ""), ",", "")
	switch {
	case match[shapeDate] != "" && !r.lenient:
		return v.Errorf("an unquoted date or time is not allowed in Hiera data; quote it")
	case match[shapeBase60] != "":
		base60(v, digits)
	case match[shapeFloat] != "":
		f, _ := strconv.ParseFloat(digits, 64) // out of range is infinite, as in Ruby
		setFloat(v, f)
	case match[shapeInteger] != "":
		n, ok := new(big.Int).SetString(digits, 0)
		if !ok {
			return v.Errorf("a number has no digits; quote it")
		}
		v.Kind, v.Text = tree.Int, n.String()
	}
	return nil
}

// base60 reads hours:minutes[:seconds]. A sign belongs to the hours alone.
func base60(v *tree.Value, digits string) {
	total, unit := 0.0, 3600.0
	for part := range strings.SplitSeq(digits, ":") {
		n, _ := strconv.ParseFloat(part, 64) // its shape was checked
		total += n * unit
		unit /= 60
	}
	if strings.Contains(digits, ".") {
		setFloat(v, total)
		return
	}
	v.Kind, v.Text = tree.Int, strconv.FormatFloat(total, 'f', 0, 64)
}
