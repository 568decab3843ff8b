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

// clean takes back what any release's scripts do to the test host.
const clean = `[ -e /accounts.tar ] || tar -C /etc -cf /accounts.tar passwd shadow group gshadow
tar -C /etc -xf /accounts.tar
rm -rf /srv/* /etc/hpt-agent /var/lib/hpt-agent /root/.cache
echo 0123456789abcdef0123456789abcdef >/etc/machine-id`

// Each release has three scripts. life.txtar goes through the commands, and ends
// by packing up the host. upgrade.txtar goes on from what that release packed.
// killed.txtar does both for rollbacks that were cut short.
func TestOutputsMatchAndStateStillWorks(t *testing.T) {
	t.Parallel()
	var output bytes.Buffer
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent, testhost.WithOutput{Writer: &output}, testhost.WithFiles(func(dir string) {
		must(t, exec.Command("cp", s3test.Program(t), dir).Run())
		must(t, os.WriteFile(filepath.Join(dir, "record"), []byte(*record), 0o644))
	})) {
		saveRecordings(t, output.String())
		return
	}
	recording, err := os.ReadFile(filepath.Join(testhost.Files(t), "record"))
	must(t, err)
	must(t, os.Symlink(filepath.Join(testhost.Files(t), "versitygw"), "/usr/local/bin/versitygw"))
	must(t, os.Symlink(testhost.Binary(t), "/usr/local/bin/hpt-agent"))
	forEachRelease(t, func(t *testing.T, r release) {
		for _, script := range []string{"life", "upgrade", "killed"} {
			t.Run(script, func(t *testing.T) {
				p := &player{t: t, release: r, recording: r == release(recording)}
				p.play(script + ".txtar")
			})
		}
	})
}

func saveRecordings(t *testing.T, output string) {
	for line := range strings.Lines(output) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), recordingMark); ok {
			name, encoded, _ := strings.Cut(rest, " ")
			data, err := base64.StdEncoding.DecodeString(encoded)
			must(t, err)
			release(*record).save(t, name, data)
		}
	}
}

// A player runs one script of a release.
type player struct {
	t *testing.T
	release
	recording bool
	bucket    *s3test.Server
}

func (p *player) play(script string) {
	if output, err := exec.Command("sh", "-ec", clean).CombinedOutput(); err != nil {
		p.t.Fatalf("cannot clean the host: %v\n%s", err, output)
	}
	recorded, err := filepath.Abs(p.recorded(""))
	must(p.t, errors.Join(err, os.MkdirAll(recorded, 0o755)))
	testscript.Run(p.t, testscript.Params{
		Files:               []string{p.script(script)},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "HOME=/root", "RECORDED="+recorded,
				"AWS_ACCESS_KEY_ID="+s3test.AccessKey, "AWS_SECRET_ACCESS_KEY="+s3test.SecretKey)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "match": p.match, "keep": p.keep, "serve": p.serve, "put": p.put, "get": p.get, "list": p.list,
		},
	})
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
	released, err := os.ReadFile(p.recorded(args[1]))
	if ts.Check(err); len(released) == 0 {
		ts.Fatalf("%s is empty", args[1])
	}
	if faults := mismatches(args[1], string(released), ts.ReadFile(args[0])); faults != nil {
		ts.Fatalf("%s no longer matches %s:\n%s", args[1], p.release, strings.Join(faults, "\n"))
	}
}

// keep FILE NAME makes a file the recording called NAME, if the release is being recorded.
func (p *player) keep(ts *testscript.TestScript, _ bool, args []string) {
	if p.recording && p.lacks(args[1]) {
		data := []byte(ts.ReadFile(args[0]))
		ts.Check(os.WriteFile(p.recorded(args[1]), data, 0o644))
		fmt.Println(recordingMark+args[1], base64.StdEncoding.EncodeToString(data))
	}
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
