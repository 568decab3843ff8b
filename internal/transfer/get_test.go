package transfer

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestRedirectsToLooseURLs(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/start" {
			w.Header().Set("Location", r.FormValue("to"))
			w.WriteHeader(http.StatusFound)
		}
		_, _ = io.WriteString(w, r.RequestURI)
	})
	for location, want := range map[string]string{
		"/my tool 1.0.zip":            "/my%20tool%201.0.zip",
		"/100%.zip#50%":               "/100%25.zip",
		"/a%2Fb|c?sig=x%2By&n=a b|5%": "/a%2Fb%7Cc?sig=x%2By&n=a%20b|5%",
		"caf\xe9?é":                   "/caf%E9?%C3%A9",
		address + "/a b":              "/a%20b",
	} {
		if got, err := get(t.Context(), New(noEnv, Deadlines{}), address+"/start?to="+url.QueryEscape(location)); got != want {
			t.Errorf("%q: got %q, %v; want %q", location, got, err, want)
		}
	}
}

func TestCookiesLastForOneDownload(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/start" {
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
			http.Redirect(w, r, "/file", http.StatusFound)
		}
		_, _ = io.WriteString(w, r.Header.Get("Cookie"))
	})
	transport := New(noEnv, Deadlines{})
	for _, c := range [][2]string{{"/start", "session=1"}, {"/file", ""}} {
		if got, err := get(t.Context(), transport, address+c[0]); err != nil || got != c[1] {
			t.Errorf("%s: got %q, %v", c[0], got, err)
		}
	}
}

func TestHeadersStayWithTheFirstServer(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
		_, password, _ := r.BasicAuth()
		_, _ = fmt.Fprint(w, []string{r.Header.Get("Accept"), r.Header.Get("Private-Token"), r.Referer(), password})
	}
	first, second := serve(t, echo), serve(t, echo)
	transport := New(noEnv, Deadlines{})
	defer transport.Close()
	for to, want := range map[string]string{first: "[a/b token page hunter2]", second: "[a/b   ]"} {
		address := strings.Replace(first, "://", "://me:hunter2@", 1) + "/?to=" + to
		body, err := transport.Get(t.Context(), address, http.Header{"Accept": {"a/b"}, "Private-Token": {"token"}, "Referer": {"page"}})
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(body)
		if _ = body.Close(); string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
