package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const protocolHeader = "Git-Protocol"

var errAskAgain = errors.New("the server wants credentials")

type httpTransport struct {
	ctx            context.Context // it spans the requests of one session
	transport      *transfer.Transport
	origin         URL    // the one server that may see the credentials
	base           string // where redirects have led
	user, password string
	// anonymous holds back a user with no password until the server asks, as git
	// does. Hosts put a name into the URLs that they offer, even public ones.
	anonymous bool
	body      io.ReadCloser
}

func newHTTPTransport(ctx context.Context, remote Remote) (*httpTransport, error) {
	w := &httpTransport{
		ctx:      ctx,
		origin:   remote.URL,
		base:     remote.URL.String(),
		user:     cmp.Or(remote.URL.user, remote.Credentials.Username, "git"),
		password: cmp.Or(remote.URL.password, strings.TrimSpace(remote.Credentials.Token)),
	}
	w.anonymous = w.password == ""
	if w.hasCredentials() && !transfer.Confidential(&url.URL{Scheme: remote.URL.scheme, Host: remote.URL.address()}) {
		return nil, transfer.ErrPlainHTTP
	}
	getenv := remote.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	w.transport = transfer.New(getenv, transfer.Deadlines{Answer: remote.Stall, Stall: remote.Stall})
	w.transport.AllowCompression()
	if remote.Credentials.CA != "" && !w.transport.Trust(remote.Credentials.CA) {
		return nil, errors.New("ca_file holds no PEM certificate")
	}
	return w, nil
}

func (w *httpTransport) hasCredentials() bool { return w.password != "" || w.origin.user != "" }

func (w *httpTransport) Close() error {
	w.closeBody()
	w.transport.Close()
	return nil
}

func (w *httpTransport) closeBody() {
	if w.body != nil {
		_ = w.body.Close() // only read
	}
}

// isStateless is false after a redirect, which only a greeting may follow.
func (w *httpTransport) isStateless() bool { return w.base == w.origin.String() }

func (w *httpTransport) greet() (io.Reader, error) {
	// A proxy's copy would hold the host at an old commit.
	header := http.Header{"Pragma": {"no-cache"}, protocolHeader: {string(version2)}}
	return w.do(http.MethodGet, "/info/refs?service=git-upload-pack", header, nil, "application/x-git-upload-pack-advertisement")
}

func (w *httpTransport) uploadPack(body []byte, spoken version) (io.Reader, error) {
	const result = "application/x-git-upload-pack-result"
	header := http.Header{"Content-Type": {"application/x-git-upload-pack-request"}, "Accept": {result}}
	if spoken != version0 {
		header.Set(protocolHeader, string(spoken))
	}
	return w.do(http.MethodPost, "/git-upload-pack", header, body, result)
}

func (w *httpTransport) do(method, path string, header http.Header, body []byte, contentType string) (io.Reader, error) {
	if w.body != nil {
		// Only a reply that was read to its end leaves the connection for the next request.
		_, _ = io.CopyN(io.Discard, w.body, maxReasonSize)
	}
	w.closeBody()
	request, err := http.NewRequestWithContext(w.ctx, method, w.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	// Some hosts speak git only to a client whose name starts like this.
	request.Header.Set("User-Agent", "git/2.0 (hpt-agent)")
	w.authorize(request)
	client := http.Client{Transport: w.transport, CheckRedirect: w.redirect}
	response, err := client.Do(request) //nolint:bodyclose // by closeBody
	if err != nil {
		return nil, explainHTTPError(err)
	}
	w.body = response.Body
	if err := w.checkStatus(response); errors.Is(err, errAskAgain) {
		w.anonymous = false
		return w.do(method, path, header, body, contentType)
	} else if err != nil {
		return nil, w.withReason(err, response)
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), contentType) {
		return nil, errors.New("the server does not answer in git's smart HTTP protocol; check the URL, and any login page or proxy on the way")
	}
	return response.Body, nil
}

func (w *httpTransport) authorize(request *http.Request) {
	request.Header.Del("Authorization")
	to := URL{scheme: request.URL.Scheme, host: strings.ToLower(request.URL.Hostname()), port: request.URL.Port()}
	if !w.anonymous && w.origin.SameServer(to) {
		request.SetBasicAuth(w.user, w.password)
	}
}

func (w *httpTransport) redirect(request *http.Request, via []*http.Request) error {
	if err := transfer.CheckRedirect(request, via); err != nil {
		return err
	}
	path, isListing := strings.CutSuffix(request.URL.Path, "/info/refs")
	if via[0].Method != http.MethodGet || !isListing {
		return errors.New("the server redirects to a page that is no repository, perhaps a login; check the URL and the token")
	}
	request.URL.User = nil
	w.base = (&url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: path}).String()
	w.authorize(request)
	return nil
}

func (w *httpTransport) checkStatus(response *http.Response) error {
	code := response.StatusCode
	status := fmt.Sprintf("HTTP %d", code)
	// 203 is how Azure DevOps may send its login page.
	denied := code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusNonAuthoritativeInfo
	switch {
	case code == http.StatusOK:
		return nil
	case denied && w.anonymous && w.hasCredentials():
		return errAskAgain
	case denied && response.Request.Header.Get("Authorization") != "":
		return deniedError{fmt.Errorf("the server refused the credentials (%s); check the token, its rights and the username", status)}
	case denied && w.hasCredentials():
		return deniedError{fmt.Errorf("the server redirects to %s, which wants credentials (%s); they do not follow a redirect, so use that URL", w.base, status)}
	case denied:
		return deniedError{fmt.Errorf("the server wants credentials (%s); give a token", status)}
	case code == http.StatusNotFound:
		return fmt.Errorf("the server has no such repository (%s); check the URL, and that the token may read it", status)
	}
	return fmt.Errorf("the server answered %s", status)
}

// withReason adds what git would show of a refusal: its body, if that is plain
// text. A long one is left out, since a token that was cut could not be redacted.
func (w *httpTransport) withReason(err error, response *http.Response) error {
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != "text/plain" {
		return err
	}
	body, readErr := io.ReadAll(io.LimitReader(response.Body, maxReasonSize+1))
	reason := bytes.TrimSpace(body)
	if readErr != nil || len(reason) == 0 || len(body) > maxReasonSize {
		return err
	}
	// Remote.scrub knows the credentials only as they were given.
	encoded := base64.StdEncoding.EncodeToString([]byte(w.user + ":" + w.password))
	return fmt.Errorf("%w; %w", err, refusalError(strings.ReplaceAll(string(reason), encoded, secret.Placeholder)))
}

func explainHTTPError(err error) error {
	err = transfer.WithoutURL(err)
	outage, ok := errors.AsType[*transfer.Outage](err)
	switch {
	case !ok, errors.As(outage.Cause, new(transfer.StatusError)):
		return err
	case errors.As(outage.Cause, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("%w; for a private authority, set ca_file", err)
	}
	return unreachable(outage.Cause)
}
