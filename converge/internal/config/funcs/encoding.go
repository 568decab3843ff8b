package funcs

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
)

func encodings() Table {
	return Table{
		"base64decode": define(cty.String, base64decode, text("string")),
		"base64encode": transform(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
		"sha256":       transform(func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }),
		"sha512":       transform(func(s string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(s))) }),
		"urlencode":    transform(url.QueryEscape),
	}
}

func base64decode(args []cty.Value) (cty.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(args[0].AsString()), ""))
	if err != nil {
		return cty.NilVal, fmt.Errorf("the text is not base64: %w", err)
	}
	return Exact(string(decoded))
}

// Exact returns text as a string value, or an error if that would change its bytes.
func Exact(text string) (cty.Value, error) {
	if !utf8.ValidString(text) {
		return cty.NilVal, errors.New("the bytes are not UTF-8 text; put binary content in a file and use src")
	}
	value := cty.StringVal(text)
	if value.AsString() != text {
		return cty.NilVal, errors.New("the text is not in Unicode NFC, so its bytes would change; put it in a file and use src")
	}
	return value, nil
}
