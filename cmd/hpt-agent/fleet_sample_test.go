package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
)

// A reportFolder is a file:// report bucket that a test fills.
type reportFolder struct {
	t   testing.TB
	dir string
}

func newReportFolder(t testing.TB) reportFolder {
	f := reportFolder{t, t.TempDir()}
	f.must(os.Mkdir(filepath.Join(f.dir, "hosts"), 0o755))
	f.must(os.WriteFile(filepath.Join(f.dir, "empty.toml"), nil, 0o644))
	return f
}

func (f reportFolder) must(err error) {
	if f.t.Helper(); err != nil {
		f.t.Fatal(err)
	}
}

// put stores a host's report as if it had arrived age ago.
func (f reportFolder) put(host converge.FleetHost, age time.Duration) {
	host.Format = 1
	data, err := json.Marshal(host.Report)
	f.must(err)
	path := filepath.Join(f.dir, "hosts", url.PathEscape(host.Host)+".json")
	f.must(os.WriteFile(path, data, 0o644))
	f.must(os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

// sampleRevision is the nth commit of the sample fleets.
func sampleRevision(n int) string {
	return fmt.Sprintf("%08x", uint32(n+1)*0x9e3779b1) + strings.Repeat("c4e1", 8)
}

// sampleHost has converged on the nth commit. more is JSON that adds to its report.
func sampleHost(t testing.TB, name, ring, after string, n int, more string) (host converge.FleetHost) {
	host.Host, host.Ring, host.After, host.MinHosts = name, ring, after, 1
	host.Result, host.Working, host.Revision = converge.Converged, true, sampleRevision(n)
	for ancestor := n - 1; ancestor >= 0; ancestor-- {
		host.Ancestors = append(host.Ancestors, sampleRevision(ancestor)[:12])
	}
	subjects := []string{"Rotate the deploy key", "Raise nginx's worker limit", "Move the logs to the data disk"}
	host.Commits = converge.Captions{host.Revision: {Subject: subjects[n%3], Author: "ops", Time: time.Now().Truncate(time.Hour).Add(time.Duration(n-101) * 5 * time.Hour)}}
	if err := json.Unmarshal([]byte("{"+more+"}"), &host); err != nil {
		t.Fatal(err)
	}
	return host
}

// putLargeFleet stores 10,000 hosts in mid-rollout, each with 100 ancestors and 2 KiB of facts.
func (f reportFolder) putLargeFleet() {
	recently := time.Now().Add(-20 * time.Minute).Format(time.RFC3339)
	facts, _ := json.Marshal(map[string]string{"filler": strings.Repeat("x", 2<<10)})
	for i := range 10_000 {
		ring, after, n, age := "main", "early", 100, time.Duration(i%60)*time.Minute
		more := fmt.Sprintf(`"held": {"kind": "waiting", "revision": %q, "reason": "it needs a pass from 1 of ring early's hosts, and has 0"}`, sampleRevision(101))
		if i < 1000 {
			ring, after, n = "early", "canary", 101
			more = fmt.Sprintf(`"deployed": {"revision": %q, "time": %q, "steps": ["file./etc/logrotate.d/app", "mount./data"], "count": 2}`, sampleRevision(101), recently)
		}
		if i < 50 {
			ring, after = "canary", ""
		}
		switch {
		case i%500 == 77:
			more += `, "result": "failed", "working": false, "failures": [{"subject": "package.nginx", "message": "apt-get failed: exit status 100"}]`
		case i == 4242:
			more += `, "result": "failed", "working": false, "failures": [{"subject": "file./etc/motd", "message": "cannot write /etc/motd: no space left on device"}]`
		case i%900 == 899:
			age = time.Duration(3+i/100) * time.Hour
		case i == 2001:
			more, n = fmt.Sprintf(`"pin": {"revision": %q, "reason": "slow queries", "by": "ops", "since": %q}`, sampleRevision(99), recently), 99
		case i%3000 == 2002:
			more = `"result": "paused", "holds": [{"subject": "host", "message": "paused by ops: disk swap"}]`
		case i%70 == 3:
			more += fmt.Sprintf(`, "repairs": [{"step": "file./etc/resolv.conf", "runs": 3, "last": %q}]`, recently)
		}
		host := sampleHost(f.t, fmt.Sprintf("web%04d.example.com", i), ring, after, n, more)
		host.Facts = facts
		f.put(host, age)
	}
}

// fillWithText sets every string below value, whatever fields it has, and gives each list and map one entry.
func fillWithText(t testing.TB, value reflect.Value, path string, text func(path string) string) {
	switch target := value.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Now()
		return
	case *json.RawMessage:
		*target, _ = json.Marshal(text(path))
		return
	}
	switch kind := value.Type(); {
	case kind.Kind() == reflect.String:
		value.SetString(text(path))
	case kind.Kind() == reflect.Pointer:
		value.Set(reflect.New(kind.Elem()))
		fillWithText(t, value.Elem(), path, text)
	case kind.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(kind, 1, 1))
		fillWithText(t, value.Index(0), path, text)
	case kind.Kind() == reflect.Map:
		key, entry := reflect.New(kind.Key()).Elem(), reflect.New(kind.Elem()).Elem()
		fillWithText(t, key, path, text)
		fillWithText(t, entry, path, text)
		value.Set(reflect.MakeMap(kind))
		value.SetMapIndex(key, entry)
	case kind.Kind() == reflect.Struct:
		for i := range kind.NumField() {
			if field := kind.Field(i); field.Anonymous {
				fillWithText(t, value.Field(i), path, text)
			} else if field.IsExported() {
				fillWithText(t, value.Field(i), path+"."+field.Name, text)
			}
		}
	case value.CanInt():
		value.SetInt(1)
	case value.CanUint():
		value.SetUint(1)
	case kind.Kind() != reflect.Bool:
		t.Fatalf("%s is a %s, which this test does not know how to fill", path, kind)
	}
}

// markedUpFleet has markup, and then the field's name, in every text of its hosts, its halt and its lease.
func markedUpFleet(t *testing.T, markup string) fleetView {
	text := func(path string) string { return markup + path }
	folder := newReportFolder(t)
	var host converge.FleetHost
	fillWithText(t, reflect.ValueOf(&host).Elem(), "", text)
	host.Commits[host.Revision], host.Deployed.Revision = host.Commits[text(".Commits")], host.Revision
	// A name is a file's name too, and cannot be as long.
	for i, age := range []time.Duration{0, 24 * time.Hour} {
		host.Host = fmt.Sprintf("%.60s%d", markup, i)
		folder.put(host, age)
	}
	folder.must(os.WriteFile(filepath.Join(folder.dir, "hosts", url.PathEscape(fmt.Sprintf("%.60s", markup))+".json"), []byte(markup), 0o644))

	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	agent := converge.Agent{ConfigFile: filepath.Join(folder.dir, "empty.toml"), StateDir: t.TempDir()}
	fleet, err := agent.Fleet(t.Context(), converge.FleetQuery{Bucket: "file://" + folder.dir})
	folder.must(err)
	fillWithText(t, reflect.ValueOf(&fleet.Halt).Elem(), ".Halt", text)
	fillWithText(t, reflect.ValueOf(&fleet.Leases).Elem(), ".Leases", text)
	fleet.Bucket, fleet.Newest = text(".Bucket"), host.Revision
	return fleetView{fleet, time.Now()}
}

// shownFields are those of markedUpFleet that every view of it must show.
var shownFields = []string{
	".Ring", ".Result", ".Commits.Subject", ".Commits.Author", ".Failures.Subject", ".Failures.Message", ".Rejected.Cause", ".Holds.Message",
	".Pin.Reason", ".Pin.By", ".Repairs.Step", ".DriftSteps", ".Deployed.Steps", ".Halt.Reason", ".Halt.By", ".Leases.Group",
}
