package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// A leaseFaults stands between one host and the bucket.
type leaseFaults struct {
	// skew is how far the bucket's clock is from the host's.
	skew time.Duration
	// outage counts the requests that are still to fail, for all hosts.
	outage *atomic.Int64
	// wrote is called when a write of the ledger has been made, and says whether to lose the answer.
	wrote func() bool
}

func (f leaseFaults) serve(t *testing.T, bucket string) string {
	target, _ := url.Parse(bucket)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(r *http.Response) error {
		for _, header := range []string{"Date", "Last-Modified"} {
			r.Header.Set(header, time.Now().Add(f.skew).UTC().Format(http.TimeFormat))
		}
		if r.Request.Method == http.MethodPut && r.StatusCode == http.StatusOK && strings.HasSuffix(r.Request.URL.Path, "/db.json") && f.wrote() {
			return errors.New("the answer is lost")
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.outage.Load() > 0 && f.outage.Add(-1) >= 0 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTwentyAgentsNeverHaveMoreThanTwoDisruptionsUnderWay(t *testing.T) {
	t.Parallel()
	s := newDisruptedSite(t, 2)
	// A host is down while its command runs. It counts the others as it goes down and as it comes back.
	gittest.Write(t, s.dir, map[string]string{"down/.keep": ""})
	s.push(fmt.Sprintf(`[[exec]]
name = "upgrade"
disruptive = true
cmd = """
cd %s; own=down/$(basename ${{ facts.home }})
touch $own; ls down | wc -l >>counts; sleep 0.4; ls down | wc -l >>counts; rm $own; touch ${{ facts.home }}/upgraded
"""
`, s.dir))

	var outage, finished atomic.Int64
	var all sync.WaitGroup
	var last ringHost
	for i := range 20 {
		h := s.dbHost(fmt.Sprint("db", i))
		var running atomic.Pointer[os.Process]
		var writes atomic.Int64
		faults := leaseFaults{skew: time.Duration(i-10) * 100 * time.Hour, outage: &outage, wrote: func() bool {
			// Each host meets its fault at one of its first writes.
			if writes.Add(1) != int64(1+i/4%2) {
				return false
			}
			if i%4 == 0 {
				_ = running.Load().Kill()
			}
			return i%4 == 1
		}}
		gittest.Write(t, h.home, map[string]string{"agent.toml": strings.Replace(h.text("agent.toml"), s.s3.URL, faults.serve(t, s.s3.URL), 1)})
		last = h
		all.Go(func() {
			killWhileDown := i%4 == 2
			for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
				cmd := h.agent("run", "--once", "--json")
				var printed strings.Builder
				cmd.Stdout = &printed
				if err := cmd.Start(); err != nil {
					t.Error(err)
					return
				}
				running.Store(cmd.Process)
				ended := make(chan error, 1)
				go func() { ended <- cmd.Wait() }()
				for ; killWhileDown && len(ended) == 0; time.Sleep(20 * time.Millisecond) {
					if _, err := os.Stat(filepath.Join(s.dir, "down", h.name)); err == nil {
						killWhileDown = cmd.Process.Kill() != nil
					}
				}
				if <-ended == nil && !strings.Contains(printed.String(), `"disruption"`) && !strings.Contains(printed.String(), `"warnings"`) {
					if finished.Add(1) == 5 {
						outage.Store(60)
					}
					return
				}
			}
			t.Errorf("%s never had its turn", h.name)
		})
	}
	all.Wait()

	counts := strings.Fields(readPage(t, s.dir+"/counts"))
	upgraded, _ := filepath.Glob(s.dir + "/*/upgraded")
	if len(upgraded) != 20 || len(counts) != 40 || slices.ContainsFunc(counts, func(count string) bool { return count != "1" && count != "2" }) {
		t.Errorf("%d hosts are upgraded, with these numbers down at a time: %v", len(upgraded), counts)
	}
	if holders := last.leaseHolders(); holders != nil || outage.Load() > 0 {
		t.Errorf("leases are left with %v, and %d requests of the outage", holders, outage.Load())
	}
}
