package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestARefusedTokenIsRolledBackAfterThreeAsks(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound} {
		d := newDaemonProcess(t, "")
		origin, _ := url.Parse(gittest.HTTP(t, d.repo).URL)
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: origin.Scheme, Host: origin.Host})
		var refused atomic.Int32
		forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, token, _ := r.BasicAuth(); token == "ours" {
				proxy.ServeHTTP(w, r)
				return
			}
			refused.Add(1)
			w.WriteHeader(status)
		}))
		defer forge.Close()
		gittest.Write(t, d.dir, map[string]string{
			"agent.toml": fmt.Sprintf("source = %q\n[auth]\ntoken_file = 'token'\n", forge.URL+origin.Path), "token": "ours",
		})
		d.repo.Commit(map[string]string{
			"hiera.yaml": "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n", "data/common.yaml": "hpt::lifeline: 2s\n",
		})
		var output []byte
		for _, token := range []string{"ours", "theirs"} {
			d.push(d.fileStep("token", token))
			output, _ = d.command(testhost.Binary(t), "run", "--once", "--json").Output()
		}
		if d.read("token") != "ours" || refused.Load() > 3 || !strings.Contains(string(output), `"cause": "lifeline"`) {
			t.Errorf("after %d answers of %d, the token is %q\n%s", refused.Load(), status, d.read("token"), output)
		}
	}
}
