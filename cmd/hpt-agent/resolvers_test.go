package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const bucketKeys = "AWS_ACCESS_KEY_ID=" + s3test.AccessKey + "\nAWS_SECRET_ACCESS_KEY=" + s3test.SecretKey + "\n"

// startBuckets also hides the machine's own keys, which would win over the env file.
func startBuckets(t *testing.T, names ...string) *s3test.Server {
	t.Helper()
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"} {
		t.Setenv(name, "")
		if err := os.Unsetenv(name); err != nil {
			t.Fatal(err)
		}
	}
	return s3test.Start(t, names...)
}

func declareBucket(server *s3test.Server, name string) string {
	return fmt.Sprintf("[bucket.%s]\nurl = %q\nname = %[1]q\n", name, server.URL)
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func (s sandbox) fileFrom(src string) string {
	return fmt.Sprintf("[[file]]\ndest = %q\nsrc = %q\n", s.path("out"), src)
}

// wantApplied applies site.toml over drift. With cached, a warning must say so.
func (s sandbox) wantApplied(content string, cached bool) {
	s.t.Helper()
	s.write(map[string]string{"out": "drift"})
	r := succeed(s.t, s.confine("apply", s.path("site.toml"))...)
	s.wantFile("out", content)
	if warned := strings.Contains(r.stdout, "using cached content"); warned != cached {
		s.t.Fatalf("warned of the cache: %t, want %t\n%s", warned, cached, r.stdout)
	}
}

func (s sandbox) wantRefused(cause string) {
	s.t.Helper()
	s.write(map[string]string{"out": "drift"})
	if r := agent(s.t, s.confine("apply", s.path("site.toml"))...); r.status != 1 || !strings.Contains(r.stderr, cause) {
		s.t.Fatalf("exit status %d, want 1 and %q:\n%s", r.status, cause, r.stderr)
	}
	s.wantFile("out", "drift")
}

func TestFileFromABucket(t *testing.T) {
	server := startBuckets(t, "assets")
	s := newSandbox(t, map[string]string{"etc/env": bucketKeys})
	s.write(map[string]string{"site.toml": declareBucket(server, "assets") + s.fileFrom("assets://files/a b")})
	for _, content := range []string{"first", "second\x00\xff\r\n"} {
		server.Put("assets", "files/a b", content)
		s.wantApplied(content, false)
	}
	server.Fail(hangUp)
	s.wantApplied("second\x00\xff\r\n", true)

	server.Fail(nil)
	s.write(map[string]string{"etc/env": strings.Replace(bucketKeys, s3test.SecretKey, "wrong", 1)})
	s.wantRefused("assets://files/a b")
}

func TestImportThatDeclaresABucket(t *testing.T) {
	server := startBuckets(t, "first", "second")
	s := newSandbox(t, map[string]string{
		"etc/env":   bucketKeys,
		"site.toml": "imports = ['first://roles/base.toml']\n" + declareBucket(server, "first"),
	})
	server.Put("first", "roles/base.toml", "imports = ['second://roles/more.hcl']\n"+declareBucket(server, "second"))
	server.Put("second", "roles/more.hcl", fmt.Sprintf("resource \"file\" \"out\" {\n  dest = %q\n  src = \"banner\"\n}\n", s.path("out")))
	server.Put("second", "roles/banner", "from the second")
	s.wantApplied("from the second", false)
	server.Fail(hangUp)
	s.wantApplied("from the second", true)
}

func TestImportFromAnotherRepository(t *testing.T) {
	repo := gittest.New(t)
	server := gittest.HTTP(t, repo)
	s := newSandbox(t, map[string]string{
		"site.toml": fmt.Sprintf("imports = ['roles://web/role.toml']\n[git.roles]\nurl = %q\nref = 'main'\n", server.URL),
	})
	for _, content := range []string{"first", "second"} {
		repo.Commit(map[string]string{"web/role.toml": s.fileFrom("repo://files/banner"), "files/banner": content})
		s.wantApplied(content, false)
	}
	server.Close()
	s.wantApplied("second", true)
}

func TestDownloadWithADigest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "tool") }))
	defer server.Close()
	s := newSandbox(t, nil)
	expect := func(content string) {
		s.write(map[string]string{"site.toml": s.fileFrom(server.URL+"/tool") + fmt.Sprintf("sha256 = '%x'\n", sha256.Sum256([]byte(content)))})
	}
	s.write(map[string]string{"site.toml": s.fileFrom(server.URL + "/tool")})
	s.wantRefused("sha256")
	expect("another tool")
	s.wantRefused(fmt.Sprintf("%x", sha256.Sum256([]byte("tool"))))
	expect("tool")
	s.wantApplied("tool", false)

	// Pinned content cannot be out of date, so the server is not even asked.
	server.Close()
	s.wantApplied("tool", false)
	expect("a newer tool")
	s.wantRefused("unavailable")
}

const twoBucketSite = `
imports = [
  %q,
  "public://teams/shared.toml"
]

[bucket.public]
url = %[2]q
name = "ops-public"

[bucket.private]
url = %[2]q
name = "ops-private"

[[user]]
name = "deploy"
home = "/srv/deploy"
groups = ["sudo", "release"]
ssh_public_key = "public://keys/deploy.pub"
ssh_private_key = "private://keys/deploy"

[[user]]
name = "audit"
home = "/srv/audit"
groups = ["sudo", "readers"]
ssh_public_key = "public://keys/audit.pub"
ssh_private_key = "private://keys/audit"

[[group]]
name = "readers"

[[group]]
name = "release"

[[file]]
src = "public://units/shop.service"
dest = "/etc/systemd/system/shop.service"
perms = 644
user = "root"
group = "root"

[[service]]
name = "shop"
enabled = true
running = true

[[exec]]
name = "greet" # replaces the command of the import
cmd = "echo site"
`

func TestRenderASiteOfTwoBuckets(t *testing.T) {
	server := startBuckets(t, "ops-public", "ops-private")
	server.Put("ops-public", "teams/shared.toml", "[[exec]]\nname = 'greet'\ncmd = 'echo shared'\ncwd = '/srv'\n")
	s := newSandbox(t, map[string]string{"etc/env": bucketKeys, "elsewhere/local.toml": "[[group]]\nname = 'local'\n"})
	s.write(map[string]string{"site/config.toml": fmt.Sprintf(twoBucketSite, s.path("elsewhere/local.toml"), server.URL)})

	if output, err := exec.Command(testhost.Binary(t), s.confine("validate", s.path("site/config.toml"))...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var rendering struct {
		Steps []struct {
			Address    string
			Attributes map[string]json.RawMessage
		}
	}
	if err := json.Unmarshal([]byte(succeed(t, s.confine("render", s.path("site/config.toml"))...).stdout), &rendering); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, step := range rendering.Steps {
		line := step.Address
		for _, name := range []string{"cmd", "cwd", "ssh_public_key", "src", "perms", "running"} {
			if value, ok := step.Attributes[name]; ok {
				line += " " + string(value)
			}
		}
		got = append(got, line)
	}
	want := []string{
		"group.local", `exec.greet "echo site" "/srv"`,
		"group.release", `user.deploy "public://keys/deploy.pub"`,
		"group.readers", `user.audit "public://keys/audit.pub"`,
		`file./etc/systemd/system/shop.service "public://units/shop.service" "0644"`, "service.shop true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, request := range server.Requests() {
		if !strings.Contains(request, "/ops-public/teams/shared.toml") && !strings.Contains(request, "?location") {
			t.Errorf("%s is no import", request)
		}
	}
}
