package archive

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const release = "umask 022; mkdir -p app/bin; seq 20000 >app/bin/run; chmod 755 app/bin/run; touch app/old; ln -s ../old app/bin/link; "

func newArchive(h *steptest.Host) *Archive {
	h.FS.BackupDir = h.Repo + "/backups"
	return &Archive{Dest: h.Repo + "/out/app", Src: &content.Ref{Origin: content.Repo, Path: "src"}, Strip: 1}
}

func digest(h *steptest.Host) string { return h.Sh("sha256sum src | cut -c -12") }

func TestEveryFormatIsToldByContent(t *testing.T) {
	testhost.Need(t, "tar", "gzip", "bzip2", "zstd", "xz", "zip")
	for _, pack := range []string{"tar -c app", "tar --format=v7 -c app", "tar -cz app", "tar -cj app", "tar -c app | zstd", "tar -cJ app", "zip -qry z.zip app; cat z.zip"} {
		h := steptest.NewHost(t)
		a := newArchive(h)
		h.Sh(release + pack + " >whole; head -c 3000 whole >src")
		h.Fails(a, "cut short")
		h.Expect("test -e out || cp whole src", "")
		h.Converge(a, "create; sha256 >"+digest(h))
		h.Expect("diff -r --no-dereference -x .hpt-archive app out/app; stat -c %a out/app out/app/bin/run out/app/old; ls -A out", "755\n755\n644\napp")
	}
}

func TestUnpackedAgainOnlyForANewDigest(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	h.Sh(release + "tar -cf src app")
	first := digest(h)
	h.Converge(a, "create; sha256 >"+first)
	a.Src.SHA256 = h.Sh("sha256sum src | cut -c -64; rm src app/old; echo edited >out/app/old")
	h.Converge(a, "")
	a.Src.SHA256 = ""
	h.Sh("tar -cf src app")
	a.Strip = 5
	h.Fails(a, "strip = 5 would drop it")
	h.Vet, a.Strip = func(dest, _ string) error { return errors.New(dest + " is refused") }, 1
	if _, err := h.Take(t.Context(), a, step.Turn{}); !errors.Is(err, step.ErrUntouched) || !strings.Contains(err.Error(), a.Dest+"/bin/link is refused") {
		t.Fatal(err)
	}
	h.Expect("cat out/app/old; ls -A out", "edited\napp")
	h.Vet = nil
	h.Converge(a, "update; sha256 "+first+">"+digest(h)+`; edited "old">backed up`)
	h.Expect("ls out/app; ls -A out; cat backups$PWD/out/app/old/*", "bin\napp\nedited")
}

func TestDestThatItDidNotMakeIsAnError(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	h.Sh("echo '<html>' >src")
	h.Fails(a, "not a tar file, a zip file, or")
	h.Sh(release + "tar -cf src app")
	h.Converge(a, "create; sha256 >"+digest(h))
	h.Sh("cp -a out/app copy; mkdir empty; ln -s out/app link")
	for _, name := range []string{"app", "copy", "empty", "link", "src"} {
		a.Dest = h.Repo + "/" + name
		h.Fails(a, "move it away")
		h.Fails(&Archive{Dest: a.Dest, Absent: true}, "move it away")
	}
}

func TestRemovalSparesWhatWasNotUnpacked(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	h.Sh(release + "tar -cf src app")
	h.Converge(a, "create; sha256 >"+digest(h))
	h.Sh("touch out/app/upload")
	h.Fails(&Archive{Dest: a.Dest, Absent: true}, `"upload" in it was added`)
	h.Sh("rm out/app/upload; echo data >out/app/old")
	h.Converge(h.Orphan(Kind(), a, true), "")
	h.Warned(`"old" in it was added or changed`)
	h.Sh("rm out/app/old; ln -sf elsewhere out/app/bin/link")
	h.Fails(&Archive{Dest: a.Dest, Absent: true}, `"bin/link" in it`)
	h.Sh("rm out/app/bin/link")
	h.Converge(h.Orphan(Kind(), a, true), "remove; sha256 "+digest(h)+">absent")
	h.Expect("ls -A out", "")
}

func TestWhatAKillLeftAfterTheSwapIsSortedOut(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	h.Sh(release + "tar -cf src app")
	var holder string
	h.Vet = func(_, staged string) error {
		holder, _, _ = strings.Cut(staged, "/hpt-new/")
		return nil
	}
	h.Converge(a, "create; sha256 >"+digest(h))
	h.Sh(`mkdir -m 700 "$1"; cp -a out/app "$1/hpt-swap"; cd "$1/hpt-swap"; echo late >bin/upload; echo edited >old`, holder)
	h.Converge(a, "update; leftovers from an interrupted run>absent")
	h.Warned(".hpt-kept/app/old/")
	h.Expect("ls -A out; cat out/app/bin/upload out/.hpt-kept/app/*/*", ".hpt-kept\napp\nlate\nedited")
}

func TestAPlanRefusesADestInTheKernel(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /sys")
	}
	h := steptest.NewHost(t)
	a := newArchive(h)
	a.Dest = "/sys/kernel/none"
	h.Sh("mkdir app; touch app/f; tar -cf src app")
	if _, err := h.Plan(a); err == nil || !strings.Contains(err.Error(), "an interface of the kernel") {
		t.Errorf("got %v", err)
	}
}
