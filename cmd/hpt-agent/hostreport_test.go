package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestHostReportsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	const token = "s3cr3t-9f27c1"
	s := newRingSite(t, nil)
	web := s.host("web1", "none")
	gittest.Write(t, web.home, map[string]string{
		"env":             "TOKEN=" + token + "\n",
		"facts.d/varying": "#!/bin/sh\necho pid=$$\necho echoed=" + token + "\n",
	})
	rest := "[[file]]\ndest = \"${{ facts.home }}/token\"\ncontent = '${{ env(\"TOKEN\") }}'\n" + ringCheck("ill")
	wantWrites := func(want int, run func()) string {
		t.Helper()
		s.s3.Requests()
		run()
		if got := s.s3.Requests(); !slices.Equal(got, slices.Repeat([]string{"PUT /fleet/live/hosts/web1.json"}, want)) {
			t.Fatalf("want %d writes, got %q", want, got)
		}
		return s.s3.Get("fleet", "live/hosts/web1.json")
	}
	first := s.push(ringConfig("in-a-diff") + rest)
	report := wantWrites(1, func() { web.run("--diff"); web.run(); web.run("--only", "check.well") })
	for _, text := range []string{`"result":"converged"`, `"revision":"` + first, `"scope":{"ring":"none"}`, `"echoed":"(sensitive)"`} {
		if !strings.Contains(report, text) {
			t.Errorf("want %s in %s", text, report)
		}
	}

	gittest.Write(t, web.home, map[string]string{"ill": "", "version": "drifted"})
	report = wantWrites(1, func() { web.run("--diff"); web.run() })
	for _, text := range []string{token, "in-a-diff", "drifted", "printed-by-the-check"} {
		if strings.Contains(report, text) {
			t.Errorf("%s is in %s", text, report)
		}
	}
	s.wantFleet("", 0, "check.well: ", "1 host: web1")
	s.wantFleet("--wait "+first, 1, "failed on web1")

	t.Log("A bucket that never answers fails no run, and the write is made up.")
	s.s3.Fail(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = r.Body.Read(make([]byte, 1<<20))
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	})
	second := s.push(ringConfig("2"))
	if r := web.want("2", ""); !strings.Contains(strings.Join(r.Warnings, "\n"), "did not answer in time") {
		t.Error(r.stdout)
	}
	s.s3.Fail(nil)
	wantWrites(1, func() { web.run() })

	t.Log("Paused, silent and report-only hosts are listed, and not awaited.")
	idle, trial := s.host("idle1", "none"), s.host("trial1", "none", `mode = "report"`)
	idle.do("pause", "--reason", "new disks")
	idle.run()
	trial.want("", "")
	s.wantFleet("--wait "+second, 0, "is on 1 host.", "paused: idle1", "only reporting: trial1", "new disks")
	allSilent, unknown := s.startFleet("--wait "+second+" --silent-after 1ns --timeout 3s"), s.startFleet("--wait 0123abc --timeout 3s")
	allSilent(1, "silent: idle1, trial1, web1", "no host that could take it")
	unknown(1, "which no host has reported")
	s.wantFleet("forget idle1", 0)
	s.wantFleet("forget idle1", 1, "has no report from it")
	s.wantFleet("--wait main", 1, "git rev-parse")
	s.wantFleet("--wait "+second+" --ring mian", 1, `no host reports from ring "mian"`)
	if own := web.do("fleet"); !strings.Contains(own, "trial1") || strings.Contains(own, "idle1") {
		t.Error(own)
	}
}

func TestReportOnlyHostObeysItsGateAndMarksNothing(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	canary, trial := s.host("canary1", "canary"), s.host("trial1", "main", `mode = "report"`)
	first := s.push(ringConfig("1"))
	canary.want("1", "")
	trial.want("", "")
	s.push(ringConfig("2"))
	if r := trial.want("", "waiting"); r.Revision != first {
		t.Error(r.stdout)
	}
	canary.want("2", "")
	trial.want("", "")
	if marks := s.s3.Keys("fleet", "live/rings/main/"); len(marks) > 0 {
		t.Error(marks)
	}
}

func TestFleetRereadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	put := func(host, result string) {
		s.s3.Put("fleet", "live/hosts/"+host+".json", fmt.Sprintf(`{"format": 1, "host": %q, "result": %q, "revision": "abc"}`, host, result))
	}
	s.wantFleet("", 0, "No host has reported")
	for i := range 100 {
		put(fmt.Sprint("web", i), "converged")
	}
	s.wantFleet("", 0, "converged  100", "and 95 more")
	put("web7", "failed")
	s.s3.Put("fleet", "live/hosts/web8.json", "{")
	s.s3.Requests()
	s.wantFleet("", 0, "converged   98", "failed      1      web7", "cannot read hosts/web8.json")
	if got := slices.DeleteFunc(s.s3.Requests(), func(request string) bool { return !strings.Contains(request, "hosts") }); len(got) != 3 {
		t.Errorf("want a listing of the reports and two reads, got %q", got)
	}
}
