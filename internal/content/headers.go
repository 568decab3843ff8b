package content

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// credentialWords mark a header whose value is a secret, even if it was written in the clear.
var credentialWords = []string{"auth", "cookie", "key", "pass", "secret", "token"}

// WithHeaders returns ref with the headers of its request, if it is a URL. holdsSecret says
// that the caller knows one of them to be secret. Errors show no value.
func (s *Store) WithHeaders(ref Ref, headers map[string]string, holdsSecret bool) (Ref, error) {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := strings.TrimSpace(headers[name]) // one read from a file ends in a line break
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return Ref{}, errors.New(`a header's name is not valid; write each as in { Accept = "text/plain" }, with no colon or space in the name`)
		case !httpguts.ValidHeaderFieldValue(value):
			return Ref{}, fmt.Errorf("the value of %s holds a line break or another control character", name)
		}
		if slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(strings.ToLower(name), word) }) {
			s.addConfigSecret(value)
			holdsSecret = true
		}
		fmt.Fprintf(&lines, "%s: %s\n", name, value)
	}
	if ref.Origin != HTTP {
		return ref, nil
	}
	if address, err := url.Parse(ref.Path); err == nil && holdsSecret && !transfer.Confidential(address) {
		return Ref{}, transfer.ErrPlainHTTP
	}
	ref.Headers = lines.String()
	return ref, nil
}

func (r Ref) header() http.Header {
	header := http.Header{}
	for line := range strings.Lines(r.Headers) {
		name, value, _ := strings.Cut(line, ":")
		header.Add(name, strings.TrimSpace(value))
	}
	return header
}
