package bucket

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

// This is how Amazon treats keys without s3:GetBucketLocation, outside us-east-1.
func TestKeysThatMayNotAskForTheRegionLearnIt(t *testing.T) {
	server := s3test.Start(t, "acme")
	for _, status := range []int{http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest} {
		client := inFront(t, server, func(answer *http.Response) {
			if answer.Request.URL.Query().Has("location") {
				replace(answer, http.StatusForbidden, errorPage("AccessDenied", "Access Denied"))
			} else if !strings.Contains(answer.Request.Header.Get("Authorization"), s3test.Region) {
				replace(answer, status, errorPage("Elsewhere", "Use the bucket's endpoint"))
				answer.Header.Set("X-Amz-Bucket-Region", s3test.Region)
			}
		})
		text := http.StatusText(status)
		if err := client.Put(t.Context(), "key", []byte(text)); err != nil || server.Get("acme", "key") != text {
			t.Fatalf("after a %d: %v", status, err)
		}
		server.Requests()
		if region, err := client.Region(t.Context()); region != s3test.Region || server.Requests() != nil {
			t.Errorf("after a %d the region is %q (%v), or it was asked for again", status, region, err)
		}
	}
}

// A proxy on loopback notes where each request would go, and passes none on.
func TestANamedAmazonEndpointIsTheOneContacted(t *testing.T) {
	var contacted atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		contacted.Store(r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	for _, c := range []struct{ endpoint, bucket, region, want string }{
		{"s3.eu-west-1.amazonaws.com", "acme", "", "acme.s3.eu-west-1.amazonaws.com:443"},
		{"s3.eu-west-1.amazonaws.com", "a.b", "", "s3.eu-west-1.amazonaws.com:443"},
		{"s3.dualstack.eu-west-1.amazonaws.com", "acme", "", "acme.s3.dualstack.eu-west-1.amazonaws.com:443"},
		{"s3.dualstack.eu-west-1.amazonaws.com", "a.b", "", "s3.dualstack.eu-west-1.amazonaws.com:443"},
		{"s3-eu-west-1.amazonaws.com", "acme", "", "acme.s3-eu-west-1.amazonaws.com:443"},
		{"s3-fips.us-east-2.amazonaws.com", "acme", "", "acme.s3-fips.us-east-2.amazonaws.com:443"},
		{"s3.xx-future-9.amazonaws.com", "acme", "", "acme.s3.xx-future-9.amazonaws.com:443"},
		{"", "acme", "eu-west-1", "acme.s3.dualstack.eu-west-1.amazonaws.com:443"},
		{"s3.amazonaws.com", "acme", "eu-west-1", "acme.s3.eu-west-1.amazonaws.com:443"},
	} {
		client, err := Access{Endpoint: c.endpoint, Region: c.region, Getenv: environment(t, map[string]string{"https_proxy": proxy.URL})}.Open(c.bucket)
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := client.Get(t.Context(), "key", ""); err == nil || contacted.Load() != c.want {
			t.Errorf("%+v: contacted %v (%v)", c, contacted.Load(), err)
		}
	}
}
