package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestAlertRulesFire(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "promtool")
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	shell(t, fmt.Sprintf("cd %q/../../examples/prometheus; promtool check rules alerts.yml; promtool test rules alerts_test.yml", dir))
}

func scrapeMetrics(t testing.TB, address string) string {
	t.Helper()
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestMetricsAreValidAndAsDocumented(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "promtool")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	address := taken.Addr().String()
	d := newDaemonProcess(t, fmt.Sprintf("[report]\nmetrics_listen = %q\nmetrics_textfile = 'agent.prom'", address))
	revision := d.push(d.fileStep("motd", "one"))
	d.start(testhost.Binary(t))

	// A port that is taken fails no run, and is tried again.
	if d.wantRun("Converged"); !strings.Contains(d.read("log"), "cannot serve the metrics") {
		t.Fatal(d.read("log"))
	}
	_ = taken.Close()
	d.signal(syscall.SIGHUP)
	d.wantRun("Converged")
	for _, args := range [][]string{{"pause", "file.motd"}, {"pin", revision}} {
		if err := d.command(testhost.Binary(t), args...).Run(); err != nil {
			t.Fatal(err)
		}
	}

	page := scrapeMetrics(t, address)
	if file := d.read("agent.prom"); file == "" || !strings.HasPrefix(page, file) || strings.Contains(file, "process_") {
		t.Errorf("the file holds\n%s\nand the page\n%s", file, page)
	}
	gittest.Write(t, d.dir, map[string]string{"page": page})
	shell(t, "promtool check metrics <"+d.path("page"))
	for _, want := range []string{
		`revision_info{revision="` + revision + `"} 1`, `runs_total{status="converged"} 2`, "changes_total 1", "paused_steps 1", "paused 0", "pinned 1",
		`last_run_status{status="converged"} 1`, `last_run_status{status="failed"} 0`, `last_run_steps{result="ok"} 1`, "source_error 0",
		fmt.Sprint("next_run_timestamp_seconds ", d.status().Daemon.NextRun.Unix()),
	} {
		if !strings.Contains(page, "\nhpt_agent_"+want) {
			t.Errorf("no %s in\n%s", want, page)
		}
	}

	names := regexp.MustCompile(`hpt_agent_\w+`)
	manual, _ := os.ReadFile("../../docs/monitoring.md")
	rules, _ := os.ReadFile("../../examples/prometheus/alerts.yml")
	for _, name := range names.FindAllString(page, -1) {
		if !strings.Contains(string(manual), "`"+name) {
			t.Errorf("the manual lacks %s", name)
		}
	}
	for _, name := range names.FindAllString(string(rules), -1) {
		// This host is in no ring.
		if !strings.Contains(page, "# TYPE "+name+" ") && name != "hpt_agent_revision_held" {
			t.Errorf("an alert reads %s, which the agent does not give", name)
		}
	}
}
