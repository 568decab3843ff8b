package transfer

import (
	"errors"
	"net/http"
	"net/url"
	"testing"
)

// These tests ask the rules alone, and connect to nothing.

func TestCredentialsNeedAConfidentialConnection(t *testing.T) {
	for address, want := range map[string]error{
		"https://web.example": nil, "http://localhost:1": nil, "http://127.0.0.2": nil, "http://[::1]:1": nil,
		"http://web.example": ErrPlainHTTP, "http://127.0.0.1.example": ErrPlainHTTP, "http://192.0.2.1": ErrPlainHTTP,
	} {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if got := checkRequest(&http.Request{URL: u, Header: http.Header{"Authorization": {"x"}}}); !errors.Is(got, want) {
			t.Errorf("%s: got %v, want %v", address, got, want)
		}
		if got := checkRequest(&http.Request{URL: u}); got != nil {
			t.Errorf("%s without credentials: %v", address, got)
		}
	}
}

func TestIsMetadata(t *testing.T) {
	for host, want := range map[string]bool{
		"169.254.169.254": true, "::ffff:169.254.169.254": true, "fd00:ec2:0::254": true,
		"127.0.0.1": false, "web.example": false,
	} {
		if isMetadata(host) != want {
			t.Errorf("isMetadata(%q) = %v", host, !want)
		}
	}
}
