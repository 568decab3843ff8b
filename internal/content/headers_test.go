package content

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestHeadersAreSent(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Private-Token")) })
	r := newRun(t, ".", "")
	ref, err := r.WithHeaders(r.ref(pinned(server, "a: hunter2")), map[string]string{"private-token": "a: hunter2\n"}, false)
	must(t, err)
	if got, err := r.ReadText(t.Context(), ref); string(got) != "a: hunter2" || strings.Contains(r.Secrets.Redact("a: hunter2"), "hunter2") {
		t.Errorf("got %q, %v, or the token is not masked", got, err)
	}
}

func TestHeadersThatAreRefused(t *testing.T) {
	r := newRun(t, ".", "")
	ref := r.ref("http://files.invalid/app")
	for _, c := range []struct{ name, value, want string }{
		{"X-Id: hunter2", "", "name is not valid"},
		{"X-Id", "hunter2\r\nHost: b", "line break"},
		{"X-Id", "id hunter2", "plain HTTP"},
		{"X-Api-Key", "in the clear", "plain HTTP"},
	} {
		_, err := r.WithHeaders(ref, map[string]string{c.name: c.value}, strings.Contains(c.value, "hunter2"))
		if wantError(t, err, c.want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error shows a value: %v", err)
		}
	}
	_, err := r.WithHeaders(ref, map[string]string{"Accept": "text/plain"}, false)
	must(t, err)
}
