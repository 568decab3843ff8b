// Package transfer is HTTP for unattended use: every request has a deadline,
// credentials stay off plain connections, and an outage can be told from a
// refusal. Its [Watchdog] gives other protocols the same deadlines. It knows
// nothing of what is transferred.
package transfer

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	defaultAnswer = 10 * time.Second
	defaultStall  = 30 * time.Second
	retryDelay    = 200 * time.Millisecond
	// maxParallel is how many requests at a time can keep their connections to a server.
	maxParallel = 64
)

// Deadlines bound the waits of a request, never its whole length. Zero fields
// take defaults.
type Deadlines struct {
	// Answer covers the name lookup, the connection and the response's header.
	Answer time.Duration
	// Stall is the longest pause inside a body.
	Stall time.Duration
}

// A Transport is an http.RoundTripper that delivers bodies byte for byte. A
// server that is silent, unreachable or answers that it is failing gives an
// *Outage, from RoundTrip or from the body.
type Transport struct {
	base      *http.Transport
	deadlines Deadlines
}

// New returns a Transport that takes its proxies from getenv.
func New(getenv func(string) string, deadlines Deadlines) *Transport {
	proxies := httpproxy.Config{
		HTTPProxy:  cmp.Or(getenv("http_proxy"), getenv("HTTP_PROXY")),
		HTTPSProxy: cmp.Or(getenv("https_proxy"), getenv("HTTPS_PROXY")),
		NoProxy:    cmp.Or(getenv("no_proxy"), getenv("NO_PROXY")),
	}
	proxyFor := proxies.ProxyFunc()
	deadlines.Answer = cmp.Or(deadlines.Answer, defaultAnswer)
	deadlines.Stall = cmp.Or(deadlines.Stall, defaultStall)
	return &Transport{
		deadlines: deadlines,
		base: &http.Transport{
			Proxy: func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) },
			// A dial outlives a cancelled request, so it has deadlines of its own.
			DialContext:         (&net.Dialer{Timeout: 2 * deadlines.Answer, Control: checkDial}).DialContext,
			TLSHandshakeTimeout: 2 * deadlines.Answer,
			IdleConnTimeout:     defaultStall,
			MaxIdleConnsPerHost: maxParallel,
			DisableCompression:  true,
		},
	}
}

// Trust adds PEM certificates to the system's authorities, and reports whether
// there was any. It must come before the first request.
func (t *Transport) Trust(certificates string) bool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	t.base.TLSClientConfig = &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}
	return pool.AppendCertsFromPEM([]byte(certificates))
}

// AllowCompression lets servers compress bodies, which are then delivered
// unpacked. It must come before the first request.
func (t *Transport) AllowCompression() { t.base.DisableCompression = false }

// Close drops the idle connections.
func (t *Transport) Close() {
	t.base.CloseIdleConnections()
}

// RoundTrip sends req, unless its server has asked for a pause. A read that fails
// at once is tried once more.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	err := checkRequest(req)
	if err == nil {
		err = awaitPause(req, 0)
	}
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	start := time.Now()
	resp, err := t.send(req)
	isRead := req.Method == http.MethodGet || req.Method == http.MethodHead
	if !isRead || !IsOutage(err) || time.Since(start) > t.deadlines.Answer/10 {
		return resp, err
	}
	if err := awaitPause(req, retryDelay); err != nil {
		return nil, err
	}
	return t.send(req)
}

func (t *Transport) send(req *http.Request) (*http.Response, error) {
	watch := NewWatchdog(req.Context())
	req = req.WithContext(watch.ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = &upload{ReadCloser: req.Body, watch: watch, stall: t.deadlines.Stall}
	}
	var resp *http.Response
	err := watch.Await(t.deadlines.Answer, func() (err error) {
		resp, err = t.base.RoundTrip(req) //nolint:bodyclose // by the caller
		return connectionError(err)
	})
	if err != nil {
		watch.End()
		return nil, err
	}
	resp.Body = &download{Reader: watch.Watch(resp.Body, t.deadlines.Stall), body: resp.Body, watch: watch}
	if status := StatusError(resp.StatusCode); recordPause(req.URL, resp) || status.Temporary() {
		_ = resp.Body.Close()
		return nil, &Outage{Cause: status}
	}
	if location := resp.Header.Get("Location"); location != "" {
		resp.Header.Set("Location", repairLocation(location))
	}
	return resp, nil
}
