package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/browsertest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// command is the real binary's fleet command for the folder, with no cache.
func (f reportFolder) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testhost.Binary(f.t), append([]string{"fleet", "--config", filepath.Join(f.dir, "empty.toml"), "--bucket", "file://" + f.dir}, args...)...)
	cmd.Env = []string{"HOME=" + f.t.TempDir()}
	return cmd
}

func (f reportFolder) fleet(args ...string) (string, error) {
	printed, err := f.command(args...).CombinedOutput()
	return string(printed), err
}

func (f reportFolder) writePage() (path string) {
	path = filepath.Join(f.t.TempDir(), "fleet.html")
	if printed, err := f.fleet("--html", path); err != nil {
		f.t.Fatalf("%v\n%s", err, printed)
	}
	return path
}

// A pageTab is a browser that shows a fleet's page.
type pageTab struct {
	*browsertest.Tab
	t *testing.T
}

func (p pageTab) show(v fleetView) (path string) {
	path = filepath.Join(p.t.TempDir(), "fleet.html")
	p.write(v, path)
	p.Open(path)
	return path
}

func (p pageTab) write(v fleetView, path string) {
	page, err := fleetPage(v, "")
	if err == nil {
		err = os.WriteFile(path, page, 0o644)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}

// want looks for texts in what is visible of an element.
func (p pageTab) want(selector string, texts ...string) {
	p.t.Helper()
	shown := p.Eval(`(e => e.checkVisibility() ? e.innerText : "(hidden)")(document.querySelector("` + selector + `"))`)
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			p.t.Errorf("%s lacks %q:\n%.3000s", selector, text, shown)
		}
	}
}

func (p pageTab) wantValue(expression, want string) {
	p.t.Helper()
	if got := p.Eval(expression); got != want {
		p.t.Errorf("%s is %.500s, want %s", expression, got, want)
	}
}

// wantFit also leaves a picture for whoever works on the page, if HPT_SCREENSHOTS names a folder.
func (p pageTab) wantFit(name string) {
	p.t.Helper()
	for _, look := range []struct {
		name, scheme  string
		width, height int
	}{{"phone", "light", 360, 2600}, {"dark", "dark", 1280, 1400}, {"light", "light", 1280, 1400}} {
		p.Resize(look.width, look.height)
		p.Prefer(look.scheme)
		p.wantValue("document.documentElement.scrollWidth <= innerWidth", "true")
		p.wantValue(`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128 ? "dark" : "light"`, look.scheme)
		if dir := os.Getenv("HPT_SCREENSHOTS"); dir != "" {
			if err := os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), p.Screenshot(), 0o644); err != nil {
				p.t.Error(err)
			}
		}
	}
}

func (p pageTab) wantNoComplaint() {
	p.t.Helper()
	if len(p.Complaints) > 0 {
		p.t.Errorf("the browser complains: %q", p.Complaints)
	}
}

func TestPageOfTenThousandHostsWorksByKeyboard(t *testing.T) {
	if testing.Short() {
		t.Skip("it is among the largest inputs")
	}
	t.Parallel()
	p, folder := pageTab{browsertest.Start(t), t}, newReportFolder(t)
	folder.putLargeFleet()
	p.Open(folder.writePage())
	p.want("#verdict", "21 hosts failing, 11 hosts silent", "Move the logs to the data disk", "on 997 of 10,000 hosts")
	p.want("#attention", "package.nginx apt-get failed", "20 hosts", "no space left on device", "web4242.example.com", "Silent")
	p.want("#rings", "canary", "50 of 50 on the newest", "after early", "0 of 9,000 on the newest", "waiting for 1 of ring early's hosts")
	p.want("#intended", "slow queries", "by ops, 20m ago", "disk swap")
	p.want("#changes", "file./etc/resolv.conf drift repaired", "mount./data changed under")
	p.want("#rows tr", "failing")
	p.wantValue(`document.querySelectorAll("*").length < 2000`, "true")
	p.wantFit("large")

	t.Log("The first failure is two tabs away, and leads to its hosts.")
	p.Press("Tab", "Tab", "Enter")
	p.want("#matches", "20 of 10,000 hosts", "package.nginx")
	p.Press("/")
	p.Type("early") // the hosts that only wait for that ring are not found
	p.want("#matches", "2 of 10,000 hosts")
	p.Type(" web05")
	p.want("#matches", "1 of 10,000 hosts")
	p.Press("Escape")
	p.Type("SPACE left")
	p.Press(slices.Repeat([]string{"Tab"}, 7)...)
	p.Press("Enter")
	p.want("#rows", "web4242.example.com", "Raise nginx's worker limit (ops, ", "Reported")
	p.wantFit("filtered")

	t.Log("A reload keeps the filter and the open host.")
	p.Reload()
	p.want("#matches", "1 of 10,000 hosts")
	p.want("#rows dl", "no space left on device")
	p.Press("Escape")
	p.Eval(`document.querySelector("#standings .good").click(), document.querySelector("#more").click()`)
	p.want("#matches", "997 of 10,000 hosts")
	p.wantValue(`document.querySelectorAll(".host").length`, "250")
	p.wantNoComplaint()
}

func TestPageShowsWhatHostsReportAsText(t *testing.T) {
	const markup = `<u id=x>"'&lt;</script><!--<script>alert(1)</script><img src=x onerror=alert(1)>{{data}}</title>`
	p := pageTab{browsertest.Start(t), t}
	path := p.show(markedUpFleet(t, markup+"\u202e\x1b"))
	p.Eval(`document.querySelectorAll(".more:not([hidden]), .host button").forEach(button => button.click())`)
	for _, field := range append(shownFields, ".After", ".Held.Reason", ".Refused.Cause", ".Bucket") {
		p.want("body", field)
	}
	p.want("#attention", markup+`\u202e\u001b.Failures.Message`)
	p.wantFit("markup")
	p.Eval(`document.querySelectorAll(".topic button, .results button").forEach(button => button.click())`)
	p.Reload()
	p.wantValue(`document.querySelectorAll("u, img, #x, [onerror], a, iframe").length`, "0")
	p.wantValue(`document.scripts.length`, "2")
	p.wantValue(`/[\u202e\x1b]/.test(document.body.innerText)`, "false")
	p.wantNoComplaint()
	if others := slices.DeleteFunc(p.Requests, func(url string) bool { return url == "file://"+path }); len(others) > 0 {
		t.Errorf("the page has asked for %q", others)
	}

	t.Log("If the script had a fault, the policy would still refuse markup and requests.")
	p.wantValue(`try { document.body.innerHTML = "<u>" } catch (e) { e.name }`, "TypeError")
	p.wantValue(`new Promise(told => { onsecuritypolicyviolation = e => e.blockedURI == "file" && told(e.effectiveDirective); new Image().src = "x.png" })`, "img-src")
}

func TestPageIsCalmWhenAllIsWellAndSaysWhenItIsOld(t *testing.T) {
	t.Parallel()
	p := pageTab{browsertest.Start(t), t}
	host := sampleHost(t, "web1", "", "", 101, "")
	host.Seen = time.Now().Add(-time.Hour)
	fleet := &converge.Fleet{Bucket: "s3://reports/live", Newest: host.Revision, Commits: host.Commits, Hosts: []converge.FleetHost{host}}
	path := p.show(fleetView{fleet, time.Now()})
	p.wantValue("document.title", "All is well")
	for _, section := range []string{"#stale", "#attention", "#intended", "#changes"} {
		p.want(section, "(hidden)")
	}
	p.wantFit("calm")

	t.Log("It ages while it is open.")
	const threeHoursOn = `Date.now = (now => () => now() + 3 * 3600e3)(Date.now), document.dispatchEvent(new Event("visibilitychange"))`
	p.Eval(threeHoursOn)
	p.wantValue("document.title", "(3 hours old) All is well")
	p.want("#stale", "This page is 3 hours old")
	p.want("#sign", "?")
	p.wantFit("old")

	t.Log("It reloads by itself if it is asked to.")
	p.write(fleetView{&converge.Fleet{}, time.Now().Add(time.Hour)}, path)
	p.Provoke(`reload.click(), ` + threeHoursOn)
	p.wantValue("reload.checked", "true")
	p.want("main", "No host has reported", "it was written in the future")
	p.wantNoComplaint()
}

func TestPageReplacesOnlyAPlainFile(t *testing.T) {
	t.Parallel()
	folder := newReportFolder(t)
	page := folder.writePage()
	link := page + ".link"
	folder.must(os.Chmod(page, 0o640))
	folder.must(os.Symlink(page, link))
	for _, path := range []string{page, link} {
		_, err := folder.fleet("--html", path)
		folder.must(err)
	}
	info, err := os.Stat(page)
	folder.must(err)
	if left, _ := os.ReadDir(filepath.Dir(page)); info.Mode() != 0o640 || len(left) != 2 || left[1].Type() != os.ModeSymlink {
		t.Errorf("the page has mode %s, in a folder with %v", info.Mode(), left)
	}
	if printed, err := folder.fleet("--html", "-"); err != nil || !strings.HasPrefix(printed, "<!doctype html>") || !strings.HasSuffix(printed, "</html>\n") {
		t.Errorf("%v: %.200s", err, printed)
	}
	if printed, err := folder.fleet("--html", page+".d/x"); err == nil || !strings.Contains(printed, ".d/x: no such file") {
		t.Errorf("%v: %s", err, printed)
	}
}

// BenchmarkFleetPage takes 10,000 reports from a folder to the screen.
func BenchmarkFleetPage(b *testing.B) {
	folder := newReportFolder(b)
	folder.putLargeFleet()
	page := folder.writePage()
	b.Run("write", func(b *testing.B) {
		var cpu time.Duration
		for b.Loop() {
			cmd := folder.command("--html", page)
			folder.must(cmd.Run())
			cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
		info, err := os.Stat(page)
		folder.must(err)
		b.ReportMetric(float64(info.Size())/(1<<20), "MiB")
	})
	b.Run("open", func(b *testing.B) {
		tab := browsertest.Start(b)
		for b.Loop() {
			tab.Open(page)
		}
	})
	b.Run("filter", func(b *testing.B) {
		tab := browsertest.Start(b)
		tab.Open(page)
		for b.Loop() {
			tab.Eval(`query.value = query.value == "web" ? "nginx" : "web", query.dispatchEvent(new Event("input")), document.body.offsetHeight`)
		}
	})
}
