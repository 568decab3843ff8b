package funcs

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

func encodings() Table {
	return Table{
		"base64decode": define(cty.String, base64decode, text("string")),
		"base64encode": encode(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
		"sha256":       encode(func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }),
		"sha512":       encode(func(s string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(s))) }),
		"urlencode":    encode(url.QueryEscape),
	}
}

// encode makes a function of the bytes that a string stands for.
func encode(encoder func(raw string) string) function.Function {
	return transform(func(text string) string { return encoder(rawtext.Unescape(text)) })
}

func base64decode(args []cty.Value) (cty.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(args[0].AsString()), ""))
	if err != nil {
		return cty.NilVal, fmt.Errorf("the text is not base64: %w", err)
	}
	return cty.StringVal(rawtext.Escape(string(decoded))), nil
}
