// Package dockertest builds images from this machine's BusyBox, so that tests of
// nodes need no registry. Only tests import it.
package dockertest

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// Need skips the test unless it is root on a machine with Docker and BusyBox.
func Need(t testing.TB) {
	t.Helper()
	testhost.SkipIfShort(t)
	testhost.Need(t, "docker", "busybox")
	if _, err := os.Stat("/var/run/docker.sock"); err != nil || os.Geteuid() != 0 {
		testhost.Skip(t, "tests of containers need root and a running Docker engine")
	}
}

// Try runs Docker's command line, even when the test is over, and returns what it printed.
func Try(t testing.TB, args ...string) (string, error) {
	output, err := exec.CommandContext(context.WithoutCancel(t.Context()), "docker", args...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// Docker is Try for a command that must succeed.
func Docker(t testing.TB, args ...string) string {
	t.Helper()
	output, err := Try(t, args...)
	if err != nil {
		t.Fatalf("docker %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

// A Recipe says what an image has beyond BusyBox.
type Recipe struct {
	Entrypoint, Cmd, Env []string
	User, WorkingDir     string
	// Volumes are paths, as in VOLUME.
	Volumes []string
	// Programs are copied from this machine, with their libraries.
	Programs []string
	// Scripts are further programs for the shell, by name.
	Scripts map[string]string
}

// An Image is unique to the test that built it, which removes it and its containers.
type Image struct {
	Name, ID string
	// Archive is the path of the image as docker save writes it.
	Archive string
}

// Load builds an image and gives it to the engine.
func Load(t testing.TB, recipe Recipe) Image {
	t.Helper()
	image := Build(t, recipe)
	Docker(t, "load", "-q", "-i", image.Archive)
	return image
}

// Build only writes the archive. The image's stop signal is KILL, to save time.
func Build(t testing.TB, recipe Recipe) Image {
	t.Helper()
	name := "hpt-test-" + strings.ToLower(rand.Text()[:10]) + ":1"
	files := layer(t, recipe)
	volumes := map[string]struct{}{}
	for _, path := range recipe.Volumes {
		volumes[path] = struct{}{}
	}
	config, err := json.Marshal(map[string]any{
		"architecture": runtime.GOARCH, "os": "linux", "author": name,
		"rootfs": map[string]any{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(files))}},
		"config": map[string]any{
			"Entrypoint": recipe.Entrypoint, "Cmd": recipe.Cmd, "Env": recipe.Env,
			"User": recipe.User, "WorkingDir": recipe.WorkingDir, "StopSignal": "SIGKILL", "Volumes": volumes,
		},
	})
	must(t, err)
	digest := fmt.Sprintf("%x", sha256.Sum256(config))
	image := Image{Name: name, ID: "sha256:" + digest, Archive: filepath.Join(t.TempDir(), "image.tar")}
	var archive bytes.Buffer
	p := packer{t, tar.NewWriter(&archive)}
	p.file("layer/layer.tar", files)
	p.file(digest+".json", config)
	p.file("manifest.json", fmt.Appendf(nil, `[{"Config":"%s.json","RepoTags":[%q],"Layers":["layer/layer.tar"]}]`, digest, name))
	must(t, p.Close())
	must(t, os.WriteFile(image.Archive, archive.Bytes(), 0o600))
	t.Cleanup(func() {
		if containers, err := Try(t, "ps", "-aq", "--filter", "ancestor="+image.ID); err == nil && containers != "" {
			ids := strings.Fields(containers)
			mounted, _ := Try(t, append([]string{"inspect", "-f", "{{range .Mounts}}{{.Name}} {{end}}"}, ids...)...)
			Docker(t, append([]string{"rm", "-f"}, ids...)...)
			if names := strings.Fields(mounted); len(names) > 0 {
				_, _ = Try(t, append([]string{"volume", "rm"}, names...)...) // another image's cleanup gets those still in use
			}
		}
		_, _ = Try(t, "rmi", "-f", image.ID) // the test may have removed it
	})
	return image
}

func layer(t testing.TB, recipe Recipe) []byte {
	var files bytes.Buffer
	p := packer{t, tar.NewWriter(&files)}
	busybox, err := exec.LookPath("busybox")
	must(t, err)
	p.copy("bin/busybox", busybox)
	for applet := range strings.FieldsSeq(`sh cat cut echo env false grep head hostname httpd id ip kill ls mkdir mv nc ping printf ps
		rm sed sleep stat sync touch tr true wget`) {
		must(t, p.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
	}
	for _, dir := range []string{"etc/", "root/", "usr/", "usr/bin/", "usr/sbin/"} {
		must(t, p.WriteHeader(&tar.Header{Name: dir, Typeflag: tar.TypeDir, Mode: 0o755}))
	}
	must(t, p.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}))
	p.file("etc/passwd", []byte("root:x:0:0::/root:/bin/sh\nsshd:x:100:100::/:/bin/false\napp:x:1000:1000::/tmp:/bin/sh\n"))
	p.file("etc/shadow", []byte("root:!:::::::\n"))
	for name, script := range recipe.Scripts {
		p.file("bin/"+name, []byte("#!/bin/sh\n"+script+"\n"))
	}
	copied := map[string]bool{}
	for _, program := range recipe.Programs {
		path, err := exec.LookPath(program)
		must(t, err)
		libraries, err := exec.CommandContext(t.Context(), "ldd", path).Output()
		must(t, err)
		for word := range strings.FieldsSeq(path + " " + string(libraries)) {
			if strings.HasPrefix(word, "/") && !copied[word] {
				copied[word] = true
				p.copy(word[1:], word)
			}
		}
	}
	must(t, p.Close())
	return files.Bytes()
}

type packer struct {
	t testing.TB
	*tar.Writer
}

func (p packer) file(name string, text []byte) {
	must(p.t, p.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}))
	_, err := io.Copy(p, bytes.NewReader(text))
	must(p.t, err)
}

func (p packer) copy(name, from string) {
	text, err := os.ReadFile(from)
	must(p.t, err)
	p.file(name, text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
