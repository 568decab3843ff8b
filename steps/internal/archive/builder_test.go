package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func writeTar(t *testing.T, h *steptest.Host, headers ...tar.Header) {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, header := range headers {
		if err := w.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Close(), os.WriteFile(h.Repo+"/src", data.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestNoEntryLeadsOutside(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	a.Strip = 0
	h.Sh("echo kept >victim")
	link := func(name, target string) tar.Header {
		return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
	}
	hard := func(target string) tar.Header { return tar.Header{Name: "h", Typeflag: tar.TypeLink, Linkname: target} }
	for _, c := range []struct {
		want    string
		headers []tar.Header
	}{
		{"land outside", []tar.Header{{Name: "../../../victim"}}},
		{"land outside", []tar.Header{{Name: h.Repo + "/victim"}}},
		{"lead outside", []tar.Header{link("l", h.Repo)}},
		{"lead outside", []tar.Header{link("a/l", "../..")}},
		{"lead outside", []tar.Header{link("here", "."), link("up", "here/..")}},
		{"written through", []tar.Header{link("a/l", ".."), link("a/l/up", "..")}},
		{"hard link", []tar.Header{hard(h.Repo + "/victim")}},
		{"hard link", []tar.Header{hard("../../../victim")}},
		{"hard link", []tar.Header{link("a/l", ".."), hard("a/l")}},
		{"made it a folder", []tar.Header{{Name: "a/f"}, link("a", ".")}},
	} {
		writeTar(t, h, c.headers...)
		h.Fails(a, c.want)
		h.Expect("ls -A | xargs; cat victim; stat -c %h victim", "src victim\nkept\n1")
	}
}

func TestDangerousModesAndDevicesAreLeftOut(t *testing.T) {
	h := steptest.NewHost(t)
	writeTar(t, h, tar.Header{Name: "a/su", Mode: 0o6777}, tar.Header{Name: "a/disk", Typeflag: tar.TypeBlock},
		tar.Header{Name: "a/same", Typeflag: tar.TypeLink, Linkname: "a/su"})
	h.Converge(newArchive(h), "create; sha256 >"+digest(h))
	h.Expect("ls out/app; stat -c '%a %h' out/app/su", "same\nsu\n755 2")
	if len(h.Warnings) != 2 {
		t.Fatalf("got warnings %q, want one for each", h.Warnings)
	}
}

func TestZipFromWindows(t *testing.T) {
	h := steptest.NewHost(t)
	writeZip := func(name string) {
		var data bytes.Buffer
		w := zip.NewWriter(&data)
		_, err := w.Create(name)
		if err := errors.Join(err, w.Close(), os.WriteFile(h.Repo+"/src", data.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	writeZip(`a\..\..\f`)
	h.Fails(newArchive(h), "land outside")
	writeZip(`a\b\f`)
	h.Converge(newArchive(h), "create; sha256 >"+digest(h))
	h.Expect("stat -c %a out/app/b out/app/b/f", "755\n644")
}
