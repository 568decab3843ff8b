package transfer

import (
	"encoding/hex"
	"net/http"
	"strings"
)

// A cookieKeeper returns cookies byte for byte, as curl does. net/http drops or requotes
// those with a quote, a space or a bracket, so the jar holds names and values in hex, and
// only decides where each is sent.
type cookieKeeper struct {
	next http.RoundTripper
	jar  http.CookieJar
}

func (k cookieKeeper) RoundTrip(req *http.Request) (*http.Response, error) {
	if cookies := k.jar.Cookies(req.URL); len(cookies) > 0 {
		req = req.Clone(req.Context())
		pairs := req.Header.Values("Cookie")
		for _, cookie := range cookies {
			name, _ := hex.DecodeString(cookie.Name)
			value, _ := hex.DecodeString(cookie.Value)
			pairs = append(pairs, string(name)+"="+string(value))
		}
		req.Header.Set("Cookie", strings.Join(pairs, "; "))
	}
	resp, err := k.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	for _, line := range resp.Header.Values("Set-Cookie") {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, hasValue := strings.Cut(pair, "=")
		cookie, err := http.ParseSetCookie(trimmedHex(name) + "=" + trimmedHex(value) + ";" + attributes)
		if hasValue && err == nil {
			k.jar.SetCookies(req.URL, []*http.Cookie{cookie})
		}
	}
	return resp, nil
}

func trimmedHex(text string) string { return hex.EncodeToString([]byte(strings.Trim(text, " \t"))) }
