package node_test

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

const registryPassword = "the-registry-password"

// startRegistry serves a private registry on loopback, until stop is called.
func startRegistry(t *testing.T) (address string, stop func()) {
	testhost.Need(t, "docker-registry")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address, dir := listener.Addr().String(), t.TempDir()
	_ = listener.Close()
	hash, _ := bcrypt.GenerateFromPassword([]byte(registryPassword), bcrypt.MinCost)
	gittest.Write(t, dir, map[string]string{
		"users": "ann:" + string(hash) + "\n",
		"config.yml": fmt.Sprintf(`{version: 0.1, storage: {filesystem: {rootdirectory: %[1]s/data}}, http: {addr: %[2]q},
  auth: {htpasswd: {realm: test, path: %[1]s/users}}}`, dir, address),
	})
	server := exec.CommandContext(t.Context(), "docker-registry", "serve", filepath.Join(dir, "config.yml"))
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop = func() { _ = server.Process.Kill(); _ = server.Wait() }
	t.Cleanup(stop)
	eventually(t, "the registry answers", func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/v2/", nil)
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil
	})
	return address, stop
}

func present(t *testing.T, image string) bool {
	_, err := dockertest.Try(t, "image", "inspect", image)
	return err == nil
}

func TestImageFromARegistry(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	registry, stop := startRegistry(t)
	login := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry, base64.StdEncoding.EncodeToString([]byte("ann:"+registryPassword)))
	gittest.Write(t, s.dir, map[string]string{"pusher/config.json": login})
	publish := func(tag string) (image dockertest.Image, name, digest string) {
		image, name = sleeper(t), registry+"/app:"+tag
		dockertest.Docker(t, "tag", image.Name, name)
		_, digest, _ = strings.Cut(dockertest.Docker(t, "--config", s.dir+"/pusher", "push", name), "digest: ")
		dockertest.Docker(t, "rmi", "-f", image.ID)
		return image, name, strings.Fields(digest)[0]
	}
	first, firstName, _ := publish("1")
	second, secondName, secondDigest := publish("2")

	s.push(imageBlock(firstName) + nodeBlock("app"))
	s.fails("cannot pull "+firstName, "run", "--once")
	gittest.Write(t, s.dir, map[string]string{".docker/config.json": login})
	s.want(s.changes("run", "--once", "--retry"), "create image.base", "create node.app")
	before := s.node("node.app").life()
	equal(t, "the image", s.node("node.app").inspect("{{.Image}}"), first.ID)

	t.Log("An image that cannot be had, or has another digest, leaves the node alone.")
	s.push(imageBlock(registry+"/app:none") + nodeBlock("app"))
	s.want(s.changes("plan"), "create image.base", "replace node.app image")
	s.fails("cannot pull", "run", "--once")
	s.push(imageBlock(secondName, `sha256 = "`+strings.Repeat("ab", 32)+`"`) + nodeBlock("app"))
	s.fails("update sha256", "run", "--once")
	s.push(imageBlock(firstName, `sha256 = "`+first.ID+`"`) + nodeBlock("app"))
	s.runs()
	equal(t, "the node", s.node("node.app").life(), before)
	if present(t, second.ID) {
		t.Error("the image with the wrong digest was kept")
	}

	t.Log("A credential helper serves too, and a registry's digest wins over the tag.")
	gittest.Write(t, s.dir, map[string]string{
		".docker/config.json":        `{"credsStore": "test"}`,
		"bin/docker-credential-test": "#!/bin/sh\necho '{\"Username\": \"ann\", \"Secret\": \"" + registryPassword + "\"}'\n",
	})
	if err := os.Chmod(s.dir+"/bin/docker-credential-test", 0o755); err != nil {
		t.Fatal(err)
	}
	s.env = []string{"PATH=" + s.dir + "/bin:" + os.Getenv("PATH")}
	s.push(imageBlock(firstName, `sha256 = "`+secondDigest+`"`) + nodeBlock("app"))
	s.runs("create image.base", "replace node.app image")
	equal(t, "the image", s.node("node.app").inspect("{{.Image}}"), second.ID)
	stop()
	s.runs()
	wantNoSecrets(s, s.node("node.app"), []string{registryPassword})
	s.succeeds("destroy", "--yes")
	if present(t, first.ID) || present(t, second.ID) {
		t.Error("destroy left an image that the agent had pulled")
	}
}

func TestImageThatOnlyANodeNames(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	image := dockertest.Build(t, dockertest.Recipe{Cmd: []string{"sleep", "9999"}})
	naming := func(source string) string {
		return strings.Replace(nodeBlock("app"), "sysbox_image.base.id", `"`+source+`"`, 1)
	}
	s.push(naming(image.Archive))
	s.runs("create node.app")
	life := s.node("node.app").life()
	s.push(imageBlock(image.Name) + nodeBlock("app"))
	s.runs()
	s.push(naming(image.Name))
	s.runs()
	equal(t, "the node", s.node("node.app").life(), life)
	s.succeeds("destroy", "--yes")
	if present(t, image.ID) {
		t.Error("the image that the node fetched has stayed")
	}
}

func TestImageFromAnArchive(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first, second := sleeper(t), dockertest.Build(t, dockertest.Recipe{Cmd: []string{"sleep", "9999"}})
	saved := filepath.Join(s.dir, "saved.tar")
	dockertest.Docker(t, "save", "-o", saved, first.Name)
	dockertest.Docker(t, "rmi", first.Name)
	s.push(imageBlock(saved, `sha256 = "`+second.ID+`"`))
	s.fails("update sha256", "run", "--once")

	// Only containerd's image store goes by the digest of a manifest.
	manifest, indexed := "sha256:"+strings.Repeat("cd", 32), filepath.Join(s.dir, "indexed.tar")
	gittest.Write(t, s.dir, map[string]string{"index.json": `{"manifests": [{"digest": "` + manifest + `"}]}`})
	s.host.Run("cp " + saved + " " + indexed + " && tar -r -f " + indexed + " -C " + s.dir + " index.json")
	s.push(imageBlock(indexed, `sha256 = "`+manifest+`"`))
	s.fails("set sha256 to its ID, "+first.ID, "run", "--once")
	dockertest.Docker(t, "rmi", first.Name)

	s.push(imageBlock(saved) + nodeBlock("app"))
	s.runs("create image.base", "create node.app")
	equal(t, "the image", s.node("node.app").inspect("{{.Image}}"), first.ID)

	s.host.Run("gzip -1 <" + second.Archive + " >" + saved)
	s.runs("create image.base") // a file on the host changes without a commit
	s.push(imageBlock(saved, `sha256 = "`+second.ID+`"`) + nodeBlock("app"))
	s.runs("replace node.app image")
	equal(t, "the image", s.node("node.app").inspect("{{.Image}}"), second.ID)
	s.runs()
}

func TestImagesFromAURL(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	image := dockertest.Build(t, dockertest.Recipe{})
	server := exec.CommandContext(t.Context(), "nsenter", "--net="+s.host.Path, "busybox", "httpd", "-f", "-p", "127.0.0.1:80", "-h", filepath.Dir(image.Archive))
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() { _ = server.Process.Kill(); _ = server.Wait() }
	defer stop()
	eventually(t, "the server listens", func() bool { return strings.Contains(s.host.Run("cat /proc/self/net/tcp"), ":0050 ") })
	url := "http://127.0.0.1/" + filepath.Base(image.Archive)
	file := []string{`substrate = "firecracker"`, `architecture = "amd64"`, `source = "` + url + `"`}
	s.push(imageBlock(url, `sha256 = "`+image.ID+`"`) + block(`resource "sysbox_kernel" "linux"`, file...) +
		block(`resource "sysbox_image" "disk"`, append(file, `kind = "rootfs"`, `guest_family = "linux"`)...))
	s.runs("create image.base", "create kernel.linux", "create image.disk")
	if !present(t, image.ID) || !strings.Contains(s.printed.String(), "fetched unverified") {
		t.Errorf("want the image loaded, and a warning of the downloads that have no digest:\n%s", &s.printed)
	}
	stop()
	s.runs()
	s.push(`output "left" { value = "nothing" }`)
	s.runs("remove image.disk", "remove kernel.linux", "remove image.base")
	if left, _ := os.ReadDir(filepath.Join(s.stateDir(), "nodes", "resources")); present(t, image.ID) || len(left) > 0 {
		t.Errorf("the image, or the downloads %v, stayed", left)
	}
}
