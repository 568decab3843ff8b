package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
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
		{"lead outside", []tar.Header{link("l", h.Repo), {Name: "l/victim"}}},
		{"lead outside", []tar.Header{link("a/l", "../../../.."), {Name: "a/l/victim"}}},
		{"lead outside", []tar.Header{link("here", "."), link("up", "here/.."), {Name: "up/victim"}}},
		{"lead outside", []tar.Header{link("a/l", ".."), link("a/l/up", ".."), {Name: "up/victim"}}},
		{"lead outside", []tar.Header{link("a/l", ".."), hard("a/l"), {Name: "h/victim"}}},
		{"loops", []tar.Header{link("l", "l"), {Name: "l/f"}}},
		{"which is a file", []tar.Header{{Name: "f"}, {Name: "f/g"}}},
		{"hard link", []tar.Header{hard(h.Repo + "/victim")}},
		{"hard link", []tar.Header{hard("../../../victim")}},
		{"hard link", []tar.Header{link("l", h.Repo), hard("l/victim")}},
		{"cannot replace the earlier entry", []tar.Header{{Name: "a/f"}, link("a", ".")}},
	} {
		writeTar(t, h, c.headers...)
		h.Fails(a, c.want)
		h.Expect("ls -A | xargs; cat victim; stat -c %h victim", "src victim\nkept\n1")
	}
}

func TestDangerousModesAndDevicesAreLeftOut(t *testing.T) {
	h := steptest.NewHost(t)
	writeTar(t, h, tar.Header{Name: "a/su", Mode: 0o6777}, tar.Header{Name: "a/disk", Typeflag: tar.TypeBlock},
		tar.Header{Name: "a/same", Typeflag: tar.TypeLink, Linkname: "a/su"}, tar.Header{Name: "a/disk2", Typeflag: tar.TypeLink, Linkname: "a/disk"})
	h.Converge(newArchive(h), "create; sha256 >"+digest(h))
	h.Expect("ls out/app; stat -c '%a %h' out/app/su", "same\nsu\n755 2")
	if len(h.Warnings) != 2 {
		t.Fatalf("got warnings %q, want one for each", h.Warnings)
	}
}

func TestZipFromWindows(t *testing.T) {
	h := steptest.NewHost(t)
	writeZip := func(name string, extra ...byte) {
		var data bytes.Buffer
		w := zip.NewWriter(&data)
		_, err := w.CreateHeader(&zip.FileHeader{Name: name, Extra: extra})
		if err := errors.Join(err, w.Close(), os.WriteFile(h.Repo+"/src", data.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	writeZip(`a\..\..\f`)
	h.Fails(newArchive(h), "land outside")
	writeZip(`a\b\f`)
	h.Converge(newArchive(h), "create; sha256 >"+digest(h))
	h.Expect("stat -c %a out/app/b out/app/b/f", "755\n644")

	const inCodePage = "a/caf\x82"
	unicodePath := binary.LittleEndian.AppendUint32([]byte("up\x0c\x00\x01"), crc32.ChecksumIEEE([]byte(inCodePage)))
	writeZip(inCodePage, append(unicodePath, "a/café"...)...)
	h.Sh("rm -r out")
	h.Converge(newArchive(h), "create; sha256 >"+digest(h))
	h.Expect("ls out/app", "café")
}

func TestOddEntriesUnpackAsWithTar(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	a.Strip = 0
	folder := func(name string) tar.Header { return tar.Header{Name: name, Typeflag: tar.TypeDir, Mode: 0o755} }
	plain := func(name string) tar.Header { return tar.Header{Name: name, Mode: 0o644} }
	link := func(kind byte, name, target string) tar.Header {
		return tar.Header{Name: name, Typeflag: kind, Linkname: target, Mode: 0o644}
	}
	writeTar(t, h,
		folder("./"), folder("/"), plain("/absolute/f"), link(tar.TypeLink, "second", "/absolute/f"),
		folder("lib"), link(tar.TypeSymlink, "lib64", "lib"), plain("lib64/through"),
		link(tar.TypeSymlink, "python", "/usr/bin/python3"), link(tar.TypeLink, "lib/python", "python"),
		plain("twice"), link(tar.TypeLink, "twice", "twice"),
		folder("then-file"), plain("then-file"), plain("then-folder"), folder("then-folder"),
	)
	h.Converge(a, "create; sha256 >"+digest(h))
	h.Sh("umask 022; mkdir real; tar -C real -xf src 2>/dev/null")
	h.Expect(listing("out/app"), h.Sh(listing("real")))
}

func TestLaterStepsFollowNoLinkOutOfAnArchive(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	a := newArchive(h)
	h.Sh("mkdir outside; echo text >outside/f")
	deploy(t, h, a, "mkdir real; ln -s real inner; ln -s "+h.Repo+"/outside absolute; ln -s ../../outside up; ln -s up chained")
	h.Converge(&file.File{Dest: a.Dest + "/inner/new"}, "create; perms >644")
	for _, link := range []string{"absolute", "up", "chained"} {
		h.Expect("cat out/app/"+link+"/f", "text")
		h.Fails(&file.File{Dest: a.Dest + "/" + link + "/new"}, "not followed")
	}
	h.Expect("ls outside", "f")
}
