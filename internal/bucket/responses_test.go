package bucket

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

// inFront returns a signed client of server, whose answers pass through change.
func inFront(t *testing.T, server *s3test.Server, change func(*http.Response)) *Client {
	t.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(server.URL, "http://")})
	proxy.ModifyResponse = func(answer *http.Response) error {
		change(answer)
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return open(t, Access{Endpoint: front.URL, Getenv: environment(t, map[string]string{
		"AWS_ACCESS_KEY_ID": s3test.AccessKey, "AWS_SECRET_ACCESS_KEY": s3test.SecretKey,
	})})
}

func replace(answer *http.Response, status int, body string) {
	_ = answer.Body.Close()
	answer.StatusCode, answer.Body, answer.Header = status, io.NopCloser(strings.NewReader(body)), http.Header{}
}

func errorPage(code, message string) string {
	return fmt.Sprintf("<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func TestOddHeadersDoNotHideAnObject(t *testing.T) {
	server := s3test.Start(t, "acme")
	server.Put("acme", "key", "text")
	client := inFront(t, server, func(answer *http.Response) {
		answer.Header.Set("Expires", "0")
		answer.Header.Set("ETag", "W/"+answer.Header.Get("ETag"))
	})
	body, object, err := client.Get(t.Context(), "key", "")
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	if listed, err := client.List(t.Context(), "", true); err != nil || len(listed) != 1 || listed[0].ETag != object.ETag {
		t.Errorf("listed %v, %v; want %v", listed, err, object)
	}
	if _, _, err := client.Get(t.Context(), "key", object.ETag); !errors.Is(err, ErrNotModified) {
		t.Errorf("with the same ETag: %v", err)
	}
}

func TestAnswersThatAreNotWhatTheySeem(t *testing.T) {
	server := s3test.Start(t, "acme")
	for _, c := range []struct {
		status     int
		body, want string
		denied     bool
	}{
		{http.StatusOK, "<html><body>Please sign in</body></html>", "no S3 listing", false},
		{http.StatusOK, errorPage("InternalError", "Try again"), "no S3 listing", false},
		{http.StatusOK, "<ListAllMyBucketsResult/>", "no S3 listing", false},
		{http.StatusForbidden, errorPage("InvalidObjectState", "Not valid for the storage class"), "restore it", false},
		{http.StatusForbidden, errorPage("RequestTimeTooSkewed", "Too large"), "set the time", false},
		{http.StatusForbidden, errorPage("AccessDenied", "Not authorized to perform: kms:Decrypt"), "allow kms:Decrypt", true},
		{http.StatusBadRequest, errorPage("TokenRefreshRequired", "Refresh it"), "session token is refused", true},
	} {
		_, err := inFront(t, server, func(answer *http.Response) {
			if !answer.Request.URL.Query().Has("location") {
				replace(answer, c.status, c.body)
			}
		}).List(t.Context(), "", true)
		if !strings.Contains(fmt.Sprint(err), c.want) || errors.Is(err, fs.ErrPermission) != c.denied {
			t.Errorf("%s gave %v, want %q", c.body, err, c.want)
		}
	}
}
