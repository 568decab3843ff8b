package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/pkgtest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// slowScript holds a package's set-up until the test lets it go on.
const slowScript = "echo >>/tmp/begun; until [ -e /tmp/go ]; do sleep 0.1; done; echo still writing"

func packageConfig(t *testing.T, text string) string {
	dir := t.TempDir()
	gittest.Write(t, dir, map[string]string{"site.toml": text})
	return filepath.Join(dir, "site.toml")
}

func wantPrinted(t *testing.T, script, want string) {
	t.Helper()
	if got := shell(t, script); got != want {
		t.Fatalf("%s: got %q, want %q", script, got, want)
	}
}

// wantNoProcess fails unless an apply changes nothing and runs only the agent.
func wantNoProcess(t *testing.T, config string) {
	t.Helper()
	trace := shell(t, fmt.Sprintf("strace -f -qq -e trace=execve -e signal=none -o /tmp/trace %s apply %s >&2; cat /tmp/trace", testhost.Binary(t), config))
	if strings.Count(trace, "execve(") != 1 || !strings.Contains(trace, " 0 changed") {
		t.Fatalf("want no change and one program:\n%s", trace)
	}
}

// installTwenty returns a config of twenty packages that it has applied.
func installTwenty(t *testing.T, repo *pkgtest.Repo) string {
	var packages []pkgtest.Package
	var names, addresses []string
	for i := range 20 {
		name := fmt.Sprintf("t-%02d", i)
		packages = append(packages, pkgtest.Package{Name: name, Version: "1-1"})
		names, addresses = append(names, `"`+name+`"`), append(addresses, "package."+name)
	}
	repo.Publish(packages...)
	config := packageConfig(t, "packages = ["+strings.Join(names, ", ")+"]\n")
	succeed(t, "plan", config).wantChanged(t, addresses...)
	if repo.Refreshes.Load() != 0 {
		t.Fatal("the plan refreshed the index")
	}
	succeed(t, "apply", config).wantChanged(t, addresses...)
	wantPrinted(t, "ls /etc/t-*.conf | wc -l", "20")
	return config
}

func TestTwentyPackagesShareAnAptTransaction(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	shell(t, ": >/var/log/apt/history.log")
	config := installTwenty(t, pkgtest.Apt(t))
	wantPrinted(t, "grep -c ^Start-Date /var/log/apt/history.log", "1")
	wantNoProcess(t, config)
}

func TestTwentyPackagesShareADNFTransaction(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	config := installTwenty(t, pkgtest.DNF(t))
	wantPrinted(t, "sqlite3 /var/lib/dnf/history.sqlite 'select count(*) from trans'", "1")
	wantNoProcess(t, config)

	shell(t, "rpm -e t-07")
	succeed(t, "apply", config).wantChanged(t, "package.t-07")
	wantNoProcess(t, config)
}

func TestHeldDpkgLockIsNamedAndAwaited(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	pkgtest.Apt(t).Publish(pkgtest.Package{Name: "t-app", Version: "1-1"})
	lock, err := os.OpenFile("/var/lib/dpkg/lock-frontend", os.O_RDWR|os.O_CREATE, 0o640)
	if err == nil {
		err = syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK, Whence: io.SeekStart})
	}
	if err != nil {
		t.Fatal(err)
	}
	r := agent(t, "apply", packageConfig(t, "[[package]]\nname = 't-app'\ntimeout = '1s'\n"))
	if holder := fmt.Sprintf("lock-frontend is held by package.test (process %d)", os.Getpid()); r.status != 1 || !strings.Contains(r.stdout, holder) {
		t.Fatalf("exit status %d, want 1 and %q:\n%s", r.status, holder, r.stdout)
	}
	shell(t, "test ! -e /etc/t-app.conf")

	config := packageConfig(t, "packages = ['t-app']\n")
	waiting := startApply(t, config)
	shell(t, "sleep 1; test ! -e /etc/t-app.conf")
	_ = lock.Close()
	if err := waiting.Wait(); err != nil {
		t.Fatal(err)
	}
	wantPrinted(t, "dpkg-query -W -f '${Status}' t-app", "install ok installed")
	wantNoProcess(t, config)
}

func startApply(t *testing.T, config string) *exec.Cmd {
	cmd := exec.Command(testhost.Binary(t), "apply", config)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func TestInterruptedDpkgIsFinished(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	repo := pkgtest.Apt(t)
	repo.Publish(pkgtest.Package{Name: "t-app", Version: "1-1"}, pkgtest.Package{Name: "t-lib", Version: "1-1"})
	const killDpkgOnce = `if [ ! -e /tmp/killed ]; then touch /tmp/killed; kill -9 $PPID; fi`
	shell(t, "dpkg --unpack "+repo.Build(pkgtest.Package{Name: "t-needy", Version: "1-1", Depends: "t-lib"}))
	shell(t, "! dpkg -i "+repo.Build(pkgtest.Package{Name: "t-other", Version: "1-1", Script: killDpkgOnce}))
	shell(t, "apt-get check 2>&1 | grep 'dpkg was interrupted'")

	config := packageConfig(t, "packages = ['t-app']\n")
	succeed(t, "apply", config).wantChanged(t, "package.t-app")
	wantPrinted(t, "dpkg --audit; dpkg-query -W -f '${db:Status-Status} ' 't-*'", "installed installed installed installed")
	wantNoProcess(t, config)
}

func TestPackageTransactionOutlivesTheAgent(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	pkgtest.Apt(t).Publish(pkgtest.Package{Name: "t-slow", Version: "1-1", Script: slowScript})
	config := packageConfig(t, `
[[package]]
name   = "t-slow"
notify = ["exec.restart"]

[[exec]]
name         = "restart"
cmd          = "echo >>/tmp/restarts"
refresh_only = true
`)
	killed := startApply(t, config)
	shell(t, "timeout 60 sh -c 'until [ -e /tmp/begun ]; do sleep 0.1; done'")
	_ = killed.Process.Kill()
	_ = killed.Wait()

	next := startApply(t, config)
	shell(t, "sleep 0.5; test ! -e /tmp/restarts; touch /tmp/go")
	if err := next.Wait(); err != nil {
		t.Fatal(err)
	}
	wantPrinted(t, "dpkg-query -W -f '${Status} ' t-slow; cat /tmp/begun /tmp/restarts | wc -l", "install ok installed 2")
	wantNoProcess(t, config)
}
