package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 10

type httpWire struct {
	client         *http.Client
	origin         URL    // the one server that may see the credentials
	base           string // where redirects have led
	user, password string
	body           io.Closer
}

func newHTTPWire(remote Remote) (*httpWire, error) {
	wire := &httpWire{
		origin:   remote.URL,
		base:     remote.URL.String(),
		user:     cmp.Or(remote.URL.user, remote.Credentials.Username, "git"),
		password: cmp.Or(remote.URL.password, strings.TrimSpace(remote.Credentials.Token)),
	}
	if wire.hasCredentials() && remote.URL.scheme == schemeHTTP && !remote.URL.isLoopback() {
		return nil, errors.New("credentials are never sent over plain HTTP; use https://")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	if remote.Credentials.CA != "" {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		if !pool.AppendCertsFromPEM([]byte(remote.Credentials.CA)) {
			return nil, errors.New("ca_file holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}
	}
	wire.client = &http.Client{Transport: transport, CheckRedirect: wire.redirect}
	return wire, nil
}

func (w *httpWire) hasCredentials() bool { return w.password != "" || w.origin.user != "" }

func (w *httpWire) Close() error {
	w.closeBody()
	w.client.CloseIdleConnections()
	return nil
}

func (w *httpWire) closeBody() {
	if w.body != nil {
		_ = w.body.Close() // only read
	}
}

func (w *httpWire) greet(ctx context.Context) (io.Reader, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.base+"/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return nil, fmt.Errorf("cannot list refs: %w", err)
	}
	return w.do(request, "application/x-git-upload-pack-advertisement")
}

func (w *httpWire) ask(ctx context.Context, body []byte) (io.Reader, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.base+"/git-upload-pack", bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("cannot fetch: %w", err)
	}
	request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	request.Header.Set("Accept", "application/x-git-upload-pack-result")
	return w.do(request, "application/x-git-upload-pack-result")
}

func (w *httpWire) do(request *http.Request, contentType string) (io.Reader, error) {
	w.closeBody()
	// Some hosts speak git only to a client whose name starts like this.
	request.Header.Set("User-Agent", "git/2.0 (hpt-agent)")
	w.authorize(request)
	response, err := w.client.Do(request) //nolint:bodyclose // by closeBody
	if err != nil {
		return nil, explainHTTPError(err)
	}
	w.body = response.Body
	if err := w.judge(response); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), contentType) {
		return nil, errors.New("the server does not answer in git's smart HTTP protocol; check the URL, and any login page or proxy on the way")
	}
	return response.Body, nil
}

func (w *httpWire) authorize(request *http.Request) {
	request.Header.Del("Authorization")
	to := URL{scheme: request.URL.Scheme, host: strings.ToLower(request.URL.Hostname()), port: request.URL.Port()}
	if w.hasCredentials() && w.origin.SameServer(to) {
		request.SetBasicAuth(w.user, w.password)
	}
}

type redirectError string

func (e redirectError) Error() string { return "the server " + string(e) }

func (w *httpWire) redirect(request *http.Request, via []*http.Request) error {
	path, isListing := strings.CutSuffix(request.URL.Path, "/info/refs")
	switch {
	case len(via) >= maxRedirects:
		return redirectError("redirects in a loop")
	case via[len(via)-1].URL.Scheme == schemeHTTPS && request.URL.Scheme != schemeHTTPS:
		return redirectError("redirects from HTTPS to plain HTTP, which is refused")
	case via[0].Method != http.MethodGet || !isListing:
		return redirectError("redirects to a page that is no repository, perhaps a login; check the URL and the token")
	}
	request.URL.User = nil
	w.base = (&url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: path}).String()
	w.authorize(request)
	return nil
}

func (w *httpWire) judge(response *http.Response) error {
	code := response.StatusCode
	status := fmt.Sprintf("HTTP %d", code)
	denied := code == http.StatusUnauthorized || code == http.StatusForbidden
	switch {
	case code == http.StatusOK:
		return nil
	case denied && response.Request.Header.Get("Authorization") != "":
		return fmt.Errorf("the server refused the credentials (%s); check the token, its rights and the username", status)
	case denied && w.hasCredentials():
		return fmt.Errorf("the server redirects to %s, which wants credentials (%s); they do not follow a redirect, so use that URL", w.base, status)
	case denied:
		return fmt.Errorf("the server wants credentials (%s); give a token", status)
	case code == http.StatusNotFound:
		return fmt.Errorf("the server has no such repository (%s); check the URL, and that the token may read it", status)
	case code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return unreachableError{fmt.Errorf("the server is failing or busy (%s)", status)}
	}
	return fmt.Errorf("the server answered %s", status)
}

func explainHTTPError(err error) error {
	// The wrapper quotes a URL that a redirect may have filled with secrets.
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	switch {
	case errors.As(err, new(redirectError)):
		return err
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("%w; for a private authority, set ca_file", err)
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.Is(err, http.ErrSchemeMismatch):
		return err
	}
	return unreachableError{fmt.Errorf("cannot reach the server: %w", err)}
}
