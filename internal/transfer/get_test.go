package transfer

import (
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestRedirectsToLooseURLs(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("to") != "" {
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
		"v_12:30.zip":                 "/v_12:30.zip",
		"v12:30.zip":                  "/v12:30.zip",
		"?at=12:30":                   "/start?at=12:30",
		strings.Replace(address, "//", "/", 1) + "/one":     "/one",
		strings.Replace(address, "//", "///", 1) + "/three": "/three",
		address + "/a b": "/a%20b",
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

func TestCookiesComeBackByteForByte(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/start" {
			w.Header()["Set-Cookie"] = r.URL.Query()["set"]
			http.Redirect(w, r, "/file", http.StatusFound)
		}
		_, _ = io.WriteString(w, r.Header.Get("Cookie"))
	})
	for want, set := range map[string][]string{
		`s={"a":1}`:       {`s={"a":1}; HttpOnly`},
		`s=a b,c; q="x"`:  {"s = a b,c", `q="x"`},
		"s[id]=caf\xe9==": {"s[id]=caf\xe9=="},
		"s=new":           {"s=old", "s=new", "gone=1; Max-Age=0", "far=1; Path=/other", "far=2; Domain=example.com"},
	} {
		if got, err := get(t.Context(), New(noEnv, Deadlines{}), address+"/start?"+url.Values{"set": set}.Encode()); got != want {
			t.Errorf("%q: got %q, %v; want %q", set, got, err, want)
		}
	}
}

func TestAServerThatOnlyAnswersCompressed(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			w.WriteHeader(http.StatusNotAcceptable)
			return
		}
		mislabelled := zlib.NewWriter(w)
		_, _ = io.WriteString(mislabelled, "text")
		_ = mislabelled.Close()
	})
	sent, err := get(t.Context(), New(noEnv, Deadlines{}), address)
	var got []byte
	if err == nil {
		err = Decode(strings.NewReader(sent), "gzip", func(plain io.Reader) (err error) {
			got, err = io.ReadAll(plain)
			return err
		})
	}
	if err != nil || string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOnlyAWholeFileIsADownload(t *testing.T) {
	for _, c := range []struct {
		status             int
		contentRange, want string
	}{
		{http.StatusCreated, "", "text"},
		{http.StatusPartialContent, "bytes 0-3/4", "text"},
		{http.StatusPartialContent, "bytes 0-3/9", ""},
		{http.StatusAccepted, "", ""},
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Range", c.contentRange)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, "text")
		})
		if got, err := get(t.Context(), New(noEnv, Deadlines{}), address); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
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
