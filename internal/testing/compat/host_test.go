package compat

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// State names its sources, so the servers have these addresses for ever.
const gitAddress, bucketAddress = "127.0.0.1:8001", "127.0.0.1:8002"

// recordingMark begins a line by which a recording leaves the test host.
const recordingMark = "=== RECORDING "

// serviceScript is the one script of a release that needs systemd.
const serviceScript = "service.txtar"

// These take back what any release's scripts do to a test host. Their packages
// and units have names that begin with "compat-".
const (
	cleanContainer = `[ -e /accounts.tar ] || tar -C /etc -cf /accounts.tar passwd shadow group gshadow sudoers.d
rm -r /etc/sudoers.d
tar -C /etc -xf /accounts.tar
dpkg-query -W -f '${Package}\n' | grep ^compat- | xargs -r dpkg --purge --force-hold
rm -rf /srv/* /etc/hpt-agent /var/lib/hpt-agent /root/.cache /etc/apt/sources.list /etc/apt/sources.list.d/*
echo 0123456789abcdef0123456789abcdef >/etc/machine-id`

	cleanMachine = `systemctl stop 'compat-*'
find /etc/systemd/system -name 'compat-*' -delete
rm -rf /srv/*
systemctl daemon-reload`
)

// life.txtar goes through the commands, and ends by packing up the host.
// upgrade.txtar goes on from what that release packed. Each other script does both.
func TestOutputsMatchAndStateStillWorks(t *testing.T) {
	t.Parallel()
	if !enter(t, testhost.Container, testhost.WithFiles(func(dir string) { must(t, exec.Command("cp", s3test.Program(t), dir).Run()) })) {
		return
	}
	must(t, os.Symlink(filepath.Join(testhost.Files(t), "versitygw"), "/usr/local/bin/versitygw"))
	playAll(t, cleanContainer, func(script string) bool { return script != serviceScript })
}

func TestServicesStillWork(t *testing.T) {
	t.Parallel()
	if enter(t, testhost.Systemd) {
		playAll(t, cleanMachine, func(script string) bool { return script == serviceScript })
	}
}

// enter is testhost.Enter, but takes the flag -record into the host, and the recordings out.
func enter(t *testing.T, kind testhost.Kind, options ...testhost.Option) bool {
	var output bytes.Buffer
	options = append(options, testhost.WithAgent, testhost.WithOutput{Writer: &output}, testhost.WithFiles(func(dir string) {
		must(t, os.WriteFile(filepath.Join(dir, "record"), []byte(*record), 0o644))
	}))
	if !testhost.Enter(t, kind, options...) {
		saveRecordings(t, output.String())
		return false
	}
	recording, err := os.ReadFile(filepath.Join(testhost.Files(t), "record"))
	must(t, err)
	*record = string(recording)
	must(t, os.Symlink(testhost.Binary(t), "/usr/local/bin/hpt-agent"))
	return true
}

func saveRecordings(t *testing.T, output string) {
	for line := range strings.Lines(output) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), recordingMark); ok {
			name, encoded, _ := strings.Cut(rest, " ")
			data, err := base64.StdEncoding.DecodeString(encoded)
			must(t, err)
			Release(*record).Save(t, name, data)
		}
	}
}

// playAll plays the chosen scripts of every release, in the order of their names.
func playAll(t *testing.T, cleaner string, chosen func(script string) bool) {
	ForEachRelease(t, func(t *testing.T, r Release) {
		paths, err := filepath.Glob(r.Script("*.txtar"))
		must(t, err)
		for _, path := range paths {
			if script := filepath.Base(path); chosen(script) {
				t.Run(strings.TrimSuffix(script, ".txtar"), func(t *testing.T) {
					p := &player{t: t, Release: r, cleaner: cleaner}
					p.play(path)
				})
			}
		}
	})
}

// A player runs one script of a release.
type player struct {
	t *testing.T
	Release
	// cleaner is shell text that empties the host.
	cleaner string
	bucket  *s3test.Server
}

func (p *player) play(path string) {
	must(p.t, p.clean())
	folder, err := filepath.Abs(p.Script(""))
	must(p.t, err)
	testscript.Run(p.t, testscript.Params{
		Files:               []string{path},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "HOME=/root", "RECORDED="+folder+"/recorded", "PATH="+folder+"/bin:"+env.Getenv("PATH"),
				"AWS_ACCESS_KEY_ID="+s3test.AccessKey, "AWS_SECRET_ACCESS_KEY="+s3test.SecretKey)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "recording" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return p.Recording(), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "match": p.match, "keep": p.keep, "unpack": p.unpack, "serve": p.serve, "put": p.put, "get": p.get, "list": p.list,
		},
	})
}

func (p *player) clean() error {
	if output, err := exec.Command("sh", "-ec", p.cleaner).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot clean the host: %w\n%s", err, output)
	}
	return nil
}

// exits N PROGRAM ARGS... runs a program that must exit with N.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// match FILE NAME compares a file, or stdout, with the recording called NAME.
func (p *player) match(ts *testscript.TestScript, _ bool, args []string) {
	p.keep(ts, false, args)
	ts.Check(p.Match(args[1], ts.ReadFile(args[0])))
}

// keep FILE NAME makes a file the recording called NAME, if the release is being recorded.
func (p *player) keep(ts *testscript.TestScript, _ bool, args []string) {
	if p.Wants(args[1]) {
		data := []byte(ts.ReadFile(args[0]))
		p.Save(p.t, args[1], data)
		fmt.Println(recordingMark+args[1], base64.StdEncoding.EncodeToString(data))
	}
}

// unpack NAME empties the host, and gives it the files of the recording called NAME.
func (p *player) unpack(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(p.clean())
	ts.Check(ts.Exec("tar", "-x", "-C", "/", "-f", filepath.Join(ts.Getenv("RECORDED"), args[0])))
}

// serve starts a git server for the repositories in /srv, and the bucket "fleet".
func (p *player) serve(*testscript.TestScript, bool, []string) {
	p.bucket = s3test.Start(p.t, "fleet")
	behind, err := url.Parse(p.bucket.URL)
	must(p.t, err)
	for address, handler := range map[string]http.Handler{
		gitAddress:    gittest.Backend(p.t, &gittest.Repo{Bare: "/srv/any"}),
		bucketAddress: httputil.NewSingleHostReverseProxy(behind),
	} {
		listener, err := new(net.ListenConfig).Listen(p.t.Context(), "tcp", address)
		must(p.t, err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
		server.Start()
		p.t.Cleanup(server.Close)
	}
}

// put FILE KEY writes an object.
func (p *player) put(ts *testscript.TestScript, _ bool, args []string) {
	p.bucket.Put("fleet", args[1], ts.ReadFile(args[0]))
}

// get KEY prints an object.
func (p *player) get(ts *testscript.TestScript, _ bool, args []string) {
	fmt.Fprint(ts.Stdout(), p.bucket.Get("fleet", args[0]))
}

// list PREFIX prints keys.
func (p *player) list(ts *testscript.TestScript, _ bool, args []string) {
	fmt.Fprintln(ts.Stdout(), strings.Join(p.bucket.Keys("fleet", args[0]), "\n"))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
