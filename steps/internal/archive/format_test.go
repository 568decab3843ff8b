package archive

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// listing returns a script that describes a tree: types, modes, targets, link counts and content.
func listing(folder string) string {
	return "cd " + folder + `; find . -mindepth 1 ! -name .hpt-archive \( -type f -printf '%p %m %n ' -exec cksum {} ';' -o -printf '%p %y %m %l\n' \) | LC_ALL=C sort`
}

// randomTree fills a folder with what is hard for an archive: odd and long names, empty
// and sparse files, hard links, and links that dangle or lead outside.
func randomTree(t *testing.T, random *rand.Rand, top string) {
	t.Helper()
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	folders, linkable := []string{top}, []string{}
	err := os.Mkdir(top, 0o755)
	for i := 0; i < 30 && err == nil; i++ {
		base := pick("plain", "with space", "-dash", ".hidden", "._fork", "é", "e\u0301", "caf\xe9", "[*?]", strings.Repeat("long", 30))
		name := filepath.Join(pick(folders...), fmt.Sprint(base, i))
		switch kind := random.IntN(10); {
		case kind < 2:
			folders = append(folders, name)
			err = os.Mkdir(name, []os.FileMode{0o755, 0o750, 0o700}[random.IntN(3)])
		case kind < 4:
			linkable = append(linkable, name)
			err = os.Symlink(pick("/usr/bin/python3", "../../up", ".", "missing", "a/../b", strings.Repeat("far/", 40)), name)
		case kind < 5 && len(linkable) > 0:
			err = os.Link(pick(linkable...), name)
		default:
			linkable = append(linkable, name)
			text := strings.Repeat(fmt.Sprintln(random.Uint64()), []int{0, 1, 26, 3000}[random.IntN(4)])
			err = os.WriteFile(name, []byte(text), []os.FileMode{0o644, 0o755, 0o600, 0o640, 0o444}[random.IntN(5)])
			if err == nil && kind == 9 && os.Chmod(name, 0o644) == nil {
				err = os.Truncate(name, 100<<10)
			}
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestRandomTreesUnpackAsWithTarAndUnzip(t *testing.T) {
	testhost.Need(t, "tar", "gzip", "bzip2", "xz", "lzip", "zstd", "zip", "unzip")
	const (
		untar = "tar -xpf ../src"
		unzip = "unzip -q ../src"
		// halves packs a tar file as two streams, as pigz and pbzip2 do.
		halves = "tar -cf t app; (head -c 5000 t | %[1]s; tail -c +5001 t | %[1]s%s) >src"
	)
	for seed, c := range []struct {
		pack, unpack string
		strip        int
	}{
		{pack: "tar -cf src app", unpack: untar},
		{pack: "tar -cSf src --format=gnu --label=v1 --listed-incremental=snapshot app", unpack: untar},
		{pack: "tar -cSf src --format=pax -C app .", unpack: untar},
		{pack: "tar -cPf src --transform='flags=rh;s,^,/,' app", unpack: untar + " 2>/dev/null"},
		{pack: "tar -czf src app", unpack: untar + " --strip-components=1", strip: 1},
		{pack: "tar -cjf src ./app", unpack: untar + " --strip-components=2", strip: 2},
		{pack: "tar -c app | xz -1 >src", unpack: untar},
		{pack: "tar -c app | xz -1 --format=lzma >src", unpack: "xz -dc --format=lzma ../src | tar -xp"},
		{pack: "tar -c app | zstd >src", unpack: untar},
		{pack: fmt.Sprintf(halves, "gzip", "; head -c 999 /dev/zero"), unpack: untar},
		{pack: fmt.Sprintf(halves, "bzip2", "; head -c 999 /dev/zero"), unpack: untar + " 2>/dev/null"},
		{pack: fmt.Sprintf(halves, "xz -1", ""), unpack: untar},
		{pack: fmt.Sprintf(halves, "zstd", ""), unpack: untar},
		{pack: "zip -qry z.zip app; mv z.zip src", unpack: unzip},
		{pack: "zip -qry -fz -Z bzip2 z.zip app; mv z.zip src", unpack: unzip},
		{pack: "zip -qry z.zip app; echo '#!/bin/sh' | cat - z.zip >src", unpack: unzip + " 2>/dev/null || [ $? = 1 ]"},
		{pack: "zip -qry z.zip app; echo '#!/bin/sh' | cat - z.zip >s.zip; zip -qA s.zip; mv s.zip src", unpack: unzip},
		{pack: "head -c 99999 /bin/sh >app/program; tar -c app | xz --x86 --lzma2=preset=1 >src", unpack: untar},
		{pack: fmt.Sprintf(halves, "lzip", ""), unpack: untar},
		{pack: "zip -qry -fz z.zip app; echo '#!/bin/sh' | cat - z.zip >src", unpack: unzip + " 2>/dev/null || [ $? = 1 ]"},
		{pack: "tar -c app | zip -q z.zip -; mv z.zip src", unpack: unzip},
	} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := steptest.NewHost(t)
			a := newArchive(h)
			a.Strip = c.strip
			randomTree(t, rand.New(rand.NewPCG(uint64(seed), 0)), h.Repo+"/app")
			h.Sh("umask 022; export LC_ALL=C.UTF-8; " + c.pack + "; mkdir real; cd real; " + c.unpack)
			h.Converge(a, "create; sha256 >"+digest(h))
			h.Expect(listing("out/app"), h.Sh(listing("real")))
		})
	}
}

func TestASingleCompressedFile(t *testing.T) {
	testhost.Need(t, "gzip", "bzip2", "xz", "zstd")
	h := steptest.NewHost(t)
	a := newArchive(h)
	a.Strip = 0
	for _, c := range []struct{ src, pack, want string }{
		{"tool.gz", "echo '#!/bin/sh' | gzip", "tool 755 10"},
		{"renamed.gz", "cat tool.gz", "renamed 755 10"},
		{"data.sql.bz2", "seq 1000 | bzip2", "data.sql 644 3893"},
		{"program.xz", `printf '\177ELF' | xz -0`, "program 755 4"},
		{"download", "true | zstd", "download 644 0"},
	} {
		a.Src.Path = c.src
		h.Sh(c.pack + " >" + c.src)
		if _, err := h.Take(t.Context(), a, step.Turn{}); err != nil {
			t.Fatal(err)
		}
		h.Expect("cd out/app; stat -c '%n %a %s' *", c.want)
	}
	h.Sh("seq 1000 | gzip >page.tar.gz; head -c 900 page.tar.gz >cut.gz")
	for _, a.Src.Path = range []string{"page.tar.gz", "cut.gz"} {
		h.Fails(a, "damaged, cut short or not an archive")
	}
}
