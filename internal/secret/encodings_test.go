package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
)

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "/", `\/`)
}

func wrapped(text, lineBreak string) string {
	return strings.TrimSuffix(regexp.MustCompile(".{10}").ReplaceAllString(text, "${0}"+lineBreak), lineBreak)
}

func TestEncodedSecretsAreMasked(t *testing.T) {
	encoders := map[string]func(string) string{
		"base64":             inBase64,
		"base64 for URLs":    func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
		"wrapped":            func(s string) string { return wrapped(inBase64(s), "\n") },
		"wrapped and quoted": func(s string) string { return wrapped(inBase64(s), "\r\n>   ") },
		"wrapped and joined": func(s string) string { return wrapped(inBase64(s), " ") },
		"wrapped in a diff":  func(s string) string { return wrapped(inBase64(s), "\n+") },
		"wrapped in JSON":    func(s string) string { return inJSON(wrapped(inBase64(s), "\n")) },
		"base64 in a URL":    func(s string) string { return url.QueryEscape(inBase64(s)) },
		"base64 twice":       func(s string) string { return inBase64(inBase64(s)) },
		"JSON in base64":     func(s string) string { return inBase64(inJSON(s)) },
		"hex":                func(s string) string { return hex.EncodeToString([]byte(s)) },
		"spaced hex":         func(s string) string { return fmt.Sprintf("% X", s) },
		"a query":            url.QueryEscape,
		"a path":             url.PathEscape,
		"JSON":               inJSON,
		"JSON twice":         func(s string) string { return inJSON(inJSON(s)) },
		"Go":                 func(s string) string { return strings.Trim(strconv.QuoteToASCII(s), `"`) },
		"HTML":               html.EscapeString,
		"set -x":             func(s string) string { return strings.ReplaceAll(s, "'", `'\''`) },
		"SQL":                func(s string) string { return strings.ReplaceAll(s, "'", "''") },
		"UTF-16 escapes": func(s string) (escaped string) {
			for _, unit := range utf16.Encode([]rune(s)) {
				escaped += fmt.Sprintf(`\u%04x`, unit)
			}
			return escaped
		},
	}
	// Of the encoded text, only what stands for the few bytes around the secret may be left.
	want := regexp.MustCompile(`(?s)\Asaid .{0,18}\(sensitive\).{0,15}, then\z`)
	for _, secret := range []string{"hunter2-secret", `p@ss w/rd+"<it's>&%41\n?>>~~~ü😀!`, "first line\nsecond line"} {
		var known Known
		known.Add(secret)
		for name, encode := range encoders {
			for _, before := range []string{"", ":", "a:", "ab:"} {
				if got := known.Redact("said " + encode(before+secret) + ", then"); !want.MatchString(got) {
					t.Errorf("%s of %q gives %q", name, before+secret, got)
				}
			}
		}
	}
}

func TestOnlyTheSecretsDigitsAreMasked(t *testing.T) {
	var known Known
	known.Add("tiger")
	known.Add("e")
	for text, want := range map[string]string{
		"Basic " + inBase64("app:tiger"):                                "Basic YXBwO(sensitive)",
		"/v1/x" + inBase64("tiger!") + "/y":                             "/v1/x(sensitive)h/y",
		inBase64("app:lion") + " 100% a\\b &c; /usr/share/doc 0123abcd": inBase64("app:lion") + " 100% a\\b &c; /usr/share/doc 0123abcd",
	} {
		if got := known.Redact(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
