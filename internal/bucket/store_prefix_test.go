package bucket

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync/atomic"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

// Under KMS, an object's ETag is no digest of its content. One from before keeps the ETag that it had.
func TestSwapsGoOnAfterABucketIsEncrypted(t *testing.T) {
	server := s3test.Start(t, "fleet")
	server.Put("fleet", "leases/.probe", probeText)
	server.Put("fleet", "leases/db", "plain")
	origin, _ := url.Parse(server.URL)
	proxy := httputil.NewSingleHostReverseProxy(origin)
	var probeIsNew atomic.Bool
	proxy.ModifyResponse = func(response *http.Response) error {
		if request := response.Request; path.Base(request.URL.Path) == probeName && response.StatusCode == http.StatusOK {
			if request.Method == http.MethodPut {
				probeIsNew.Store(true)
			}
			if probeIsNew.Load() {
				response.Header.Set("ETag", `"0123456789abcdef0123456789abcdef"`)
			}
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	defer front.Close()

	store := openStore(t, front.URL, "s3://fleet")
	old, _ := Read(t.Context(), store, "leases/db", 10)
	old.Data = []byte("of which the ETag is no digest")
	if err := store.Swap(t.Context(), "leases/db", old, []byte("mine")); err != nil || server.Get("fleet", "leases/db") != "mine" {
		t.Fatalf("got %v", err)
	}
}
