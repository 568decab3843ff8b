// Package crypt owns ENC[SCHEME,...] values: finding them in text, decrypting
// them, and making new ones. It knows nothing of lookups. Its errors never
// contain any part of a key or of a plain text.
package crypt

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The schemes that can be decrypted.
const (
	Age   = "AGE"
	PKCS7 = "PKCS7"
)

const (
	opening   = "ENC["
	alphabet  = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	bodyBytes = alphabet + "+/= \t\r\n"
)

// A Token is one encrypted value, at text[Start:End].
type Token struct {
	Start, End int
	Scheme     string
	Body       string // base64, perhaps over several lines
	Broken     bool   // it names a supported scheme, but lacks a body or its closing bracket
}

// Scan returns the encrypted values in text. With no scheme, one is PKCS7.
func Scan(text string) []Token {
	var tokens []Token
	for from := 0; ; {
		offset := strings.Index(text[from:], opening)
		if offset < 0 {
			return tokens
		}
		token := Token{Start: from + offset, Scheme: PKCS7}
		from = token.Start + len(opening)
		body := text[from:]
		rest, named := strings.CutPrefix(strings.TrimLeft(body, alphabet+"_"), ",")
		if named {
			token.Scheme, body = strings.ToUpper(body[:len(body)-len(rest)-1]), rest
		}
		rest = strings.TrimLeft(body, bodyBytes)
		token.Body, token.End = body[:len(body)-len(rest)], len(text)-len(rest)
		switch {
		case token.Body != "" && strings.HasPrefix(rest, "]"):
			token.End++
			tokens, from = append(tokens, token), token.End
		case named && (token.Scheme == Age || token.Scheme == PKCS7):
			token.Broken = true
			tokens = append(tokens, token)
		}
	}
}

// Ciphertext returns the bytes of t. It needs no key, so validate can check a value too.
func (t Token) Ciphertext() ([]byte, error) {
	if t.Scheme != Age && t.Scheme != PKCS7 {
		return nil, fmt.Errorf("ENC[%s,...] is not supported; encrypt the value with PKCS7 or age", t.Scheme)
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(t.Body), ""), "="))
	if err != nil || t.Broken {
		return nil, errors.New("the encrypted value is cut short or is not base64; paste it again, whole")
	}
	return data, nil
}

// HoldsCiphertext reports whether text holds an encrypted value of any scheme,
// sops' included, and not just a mention such as ENC[AGE,...].
func HoldsCiphertext(text string) bool {
	const longerThanAWord = 16
	return strings.Contains(text, "ENC[AES256_GCM,data:") || slices.ContainsFunc(Scan(text), func(t Token) bool {
		namesScheme := strings.Contains(text[t.Start:t.End], ",")
		return namesScheme && !t.Broken || len(t.Body) >= longerThanAWord
	})
}
