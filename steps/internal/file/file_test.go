package file

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func text(value string) *step.Text       { return &step.Text{Value: value} }
func secretText(value string) *step.Text { return &step.Text{Value: value, Secret: true} }
func perms(bits step.Perms) *step.Perms  { return &bits }

func TestFileIsCreatedAndRepaired(t *testing.T) {
	h := steptest.NewHost(t)
	f := &File{Dest: h.Repo + "/a/b/motd", Content: text("hello\n"), Perms: perms(0o640)}
	if change, err := h.Plan(f); err != nil || change.Action != step.Create {
		t.Fatal(change, err)
	}
	h.Expect("ls -A", "")
	h.Converge(f, "create; content >6 bytes; perms >640")
	h.Expect("stat -c %a a a/b a/b/motd; cat a/b/motd", "755\n755\n640\nhello")
	h.Converge(f, "")

	h.Sh("cp -p a/b/motd old; echo HELLO >a/b/motd; touch -r old a/b/motd")
	h.Converge(f, "update; content 6 bytes>6 bytes (edited)")
	h.Expect("cat a/b/motd", "hello")

	inode := h.Sh("chmod 600 a/b/motd; stat -c %i a/b/motd")
	h.Converge(f, "update; perms 600>640")
	h.Expect("stat -c '%a %i' a/b/motd", "640 "+inode)
}

func TestWhatIsLeftOutIsLeftAlone(t *testing.T) {
	h := steptest.NewHost(t)
	dest := h.Repo + "/f"
	h.Converge(&File{Dest: dest}, "create; perms >644")
	h.Sh("echo mine >f; chmod 751 f")
	h.Converge(&File{Dest: dest}, "")
	h.Converge(&File{Dest: dest, Template: &step.Template{Rendered: *text("x")}}, "update; content 5 bytes>1 byte")
	h.Expect("stat -c %a f; cat f", "751\nx")
	h.Converge(&File{Dest: dest, Content: text("")}, "update; content 1 byte>0 bytes")
}

func TestSecretsArePrivateUnlessPermsSayOtherwise(t *testing.T) {
	h := steptest.NewHost(t)
	f := &File{Dest: h.Repo + "/f", Content: secretText("hunter2")}
	h.Converge(f, "create; content >(sensitive); perms >600")
	h.Sh("echo old >f; chmod 644 f")
	h.Converge(f, "update; content (sensitive)>(sensitive); perms 644>600")
	h.Expect("stat -c %a f; cat f; chmod 400 f", "600\nhunter2")
	h.Converge(f, "")
	f.Perms = perms(0o640)
	h.Converge(f, "update; perms 400>640")
}

func TestOtherThingsAtDestAreErrors(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("echo kept >target; ln -s target link; mkdir folder; mkfifo pipe")
	for name, want := range map[string]string{"link": "symbolic link", "folder": "a folder", "pipe": "pipe", "target/x": "not a directory"} {
		h.Fails(&File{Dest: h.Repo + "/" + name, Content: text("x")}, want)
	}
	h.Expect("cat target; ls -A", "kept\nfolder\nlink\npipe\ntarget")
}

func TestOwners(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	f := &File{Dest: h.Repo + "/f", Content: text("x"), User: "app", Group: "daemon"}
	h.Misses(f, `user "app"`)
	h.Sh("useradd -u 1000 app")
	h.Converge(f, "create; content >1 byte; perms >644; user >app; group >daemon")
	f.User = "1000"
	h.Converge(f, "")
	h.Sh("chmod 4755 f")
	f.User, f.Group = "4321", "root"
	h.Converge(f, "update; perms 4755>755; user app>4321; group daemon>root")
	h.Converge(&File{Dest: f.Dest, Content: text("y")}, "update; content 1 byte>1 byte (edited)")
	h.Expect("stat -c '%u:%g %a' f", "4321:0 755")
	h.Converge(&Directory{Dest: h.Repo + "/p/d", User: "app"}, "create; perms >755; user >app")
	h.Expect("stat -c %U p p/d", "root\napp")
	h.Refuses(&File{User: "app:app"}, "user")
}

func TestVetSeesEveryChange(t *testing.T) {
	h := steptest.NewHost(t)
	h.Vet = func(dest, staged string) error {
		data, err := os.ReadFile(staged)
		return errors.Join(err, fmt.Errorf("%s may not hold %s", dest, data))
	}
	h.Fails(&File{Dest: h.Repo + "/f", Content: text("this")}, h.Repo+"/f may not hold this")
	h.Expect("ls -A; echo that >f; chmod 644 f", "")
	h.Fails(&File{Dest: h.Repo + "/f", Perms: perms(0o755)}, "may not hold that")
	h.Expect("stat -c %a f", "644")
}

func BenchmarkThousandUnchangedFiles(b *testing.B) {
	h := steptest.NewHost(b)
	var files []*File
	for i := range 1000 {
		f := &File{Dest: fmt.Sprintf("%s/%d/%d", h.Repo, i%100, i), Content: text(fmt.Sprintf("%1024d", i)), User: strconv.Itoa(os.Getuid())}
		if _, err := h.Take(b.Context(), f, step.Turn{}); err != nil {
			b.Fatal(err)
		}
		files = append(files, f)
	}
	for b.Loop() {
		h.InvalidateCache()
		for _, f := range files {
			if change, err := f.Check(b.Context(), h.Host, step.Turn{}); err != nil || change.Action != "" {
				b.Fatal(change, err)
			}
		}
	}
}

func TestCreateFalseOnlyAdjusts(t *testing.T) {
	h := steptest.NewHost(t)
	f := &File{Dest: h.Repo + "/d/f", Content: text("new"), Perms: perms(0o750), Create: new(false)}
	h.Converge(f, "")
	h.Converge(&File{Dest: f.Dest, User: "of-a-missing-package", Create: new(false)}, "")
	h.Expect("ls; mkdir d; echo old >d/f; chmod 644 d/f", "")
	h.Converge(f, "update; content 4 bytes>3 bytes; perms 644>750")
}

func TestNoEmptyProgramIsMade(t *testing.T) {
	h := steptest.NewHost(t)
	for _, mode := range []step.Perms{0o755, 0o700, 0o4750, 0o641} {
		h.Misses(&File{Dest: h.Repo + "/f", Perms: &mode}, "empty program")
	}
	h.Converge(&File{Dest: h.Repo + "/f", Perms: perms(0o755), Content: text("")}, "create; content >0 bytes; perms >755")
	h.Converge(&File{Dest: h.Repo + "/f", Perms: perms(0o700)}, "update; perms 755>700")
}
