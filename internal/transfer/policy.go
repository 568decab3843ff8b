package transfer

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
)

// maxRedirects is curl's limit.
const maxRedirects = 50

var (
	// ErrPlainHTTP refuses to send credentials where they could be overheard.
	ErrPlainHTTP = errors.New("credentials are never sent over plain HTTP beyond loopback; use https")
	errMetadata  = errors.New("the cloud metadata address is never contacted")
)

// Confidential reports whether what is sent to u cannot be overheard.
func Confidential(u *url.URL) bool {
	if u.Scheme == "https" || u.Hostname() == "localhost" {
		return true
	}
	addr, err := netip.ParseAddr(u.Hostname())
	return err == nil && addr.IsLoopback()
}

// checkRequest sees every request, also those that follow a redirect.
func checkRequest(req *http.Request) error {
	if isMetadata(req.URL.Hostname()) {
		return errMetadata
	}
	if req.Header.Get("Authorization") != "" && !Confidential(req.URL) {
		return ErrPlainHTTP
	}
	return nil
}

// checkDial sees the address that a name resolved to.
func checkDial(_, address string, _ syscall.RawConn) error {
	if host, _, err := net.SplitHostPort(address); err == nil && isMetadata(host) {
		return errMetadata
	}
	return nil
}

func isMetadata(host string) bool {
	addr, err := netip.ParseAddr(host)
	if err != nil {
		return false
	}
	host = addr.Unmap().WithZone("").String()
	return host == "169.254.169.254" || host == "fd00:ec2::254"
}

// CheckRedirect ends a loop of redirects, and one that would leave TLS.
func CheckRedirect(req *http.Request, via []*http.Request) error {
	switch {
	case len(via) > maxRedirects:
		return errors.New("the server redirects in a loop")
	case via[len(via)-1].URL.Scheme == "https" && req.URL.Scheme != "https":
		return errors.New("the server redirects from HTTPS to plain HTTP, which is refused")
	}
	req.Header.Del("Referer") // would show the first URL's query to the next server
	return nil
}
