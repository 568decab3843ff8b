package transfer

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"strings"
)

// A Body is a download, byte for byte as the server sent it.
type Body struct {
	io.ReadCloser
	// Encoding is the response's Content-Encoding, for Decode.
	Encoding string
}

// Get streams what is at address, as curl -L --compressed does: it follows redirects,
// and returns the cookies that they set.
//
// header may be nil. It goes to the first server alone, as
// do a user and password in the address, apart from the fields that only describe the client.
func (t *Transport) Get(ctx context.Context, address string, header http.Header) (Body, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, escapeLooseURL(address), nil)
	if err != nil {
		return Body{}, WithoutURL(err)
	}
	req.Header = http.Header{"User-Agent": {"hpt-agent"}, "Accept": {"*/*"}, "Accept-Encoding": {"gzip, deflate, br, zstd"}}
	if user := req.URL.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
		req.URL.User = nil
	}
	maps.Copy(req.Header, header)
	if host := header.Get("Host"); host != "" {
		req.Host = host
	}
	jar, err := cookiejar.New(nil)
	if err != nil {
		return Body{}, err
	}
	client := http.Client{Transport: cookieKeeper{next: t, jar: jar}, CheckRedirect: checkGetRedirect}
	resp, err := client.Do(req)
	if err != nil {
		return Body{}, WithoutURL(err)
	}
	if !holdsWholeFile(resp) {
		_ = resp.Body.Close()
		return Body{}, StatusError(resp.StatusCode)
	}
	return Body{ReadCloser: resp.Body, Encoding: strings.Join(resp.Header.Values("Content-Encoding"), ",")}, nil
}

func holdsWholeFile(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusOK, http.StatusCreated, http.StatusNonAuthoritativeInfo:
		return true
	case http.StatusPartialContent:
		return resp.Header.Get("Content-Range") == fmt.Sprintf("bytes 0-%d/%d", resp.ContentLength-1, resp.ContentLength)
	}
	return false
}

func checkGetRedirect(req *http.Request, via []*http.Request) error {
	if !strings.EqualFold(req.URL.Host, via[0].URL.Host) {
		maps.DeleteFunc(req.Header, func(name string, _ []string) bool {
			return name != "User-Agent" && !strings.HasPrefix(name, "Accept")
		})
	}
	if err := CheckRedirect(req, via); err != nil {
		return err
	}
	if referer := via[0].Header.Get("Referer"); referer != "" && req.URL.Host == via[0].URL.Host {
		req.Header.Set("Referer", referer)
	}
	return nil
}

// repairLocation makes a redirect's target mean to net/url what it does to curl, which takes
// one to three slashes after the scheme, and a colon in a relative path.
func repairLocation(location string) string {
	location = escapeLooseURL(location)
	scheme, rest, hasColon := strings.Cut(location, ":")
	switch {
	case !hasColon, strings.ContainsAny(scheme, "/?#"):
		return location
	case strings.HasPrefix(rest, "/"):
		return scheme + "://" + strings.TrimLeft(rest, "/")
	}
	return "./" + location
}

// escapeLooseURL percent-encodes what servers put in a URL although it has no place
// there, such as a space or a lone "%". Escapes that are already there stay as they
// are, since a signature may cover them.
func escapeLooseURL(text string) string {
	const hexDigits = "0123456789abcdefABCDEF"
	var out strings.Builder
	inQuery := false
	for i, c := range []byte(text) {
		inQuery = inQuery && c != '#' || c == '?'
		lonePercent := c == '%' && (i+2 >= len(text) || strings.Trim(text[i+1:i+3], hexDigits) != "")
		// Given one of these in a path, net/url would encode all of it anew.
		badInPath := lonePercent || strings.IndexByte("\"<>\\^`{|}", c) >= 0
		if c <= ' ' || c > '~' || badInPath && !inQuery {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
