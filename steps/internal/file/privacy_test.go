package file

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

var privateKey = "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("MC4C", 16) + "\n-----END PRIVATE KEY-----\n"

func take(t *testing.T, h *steptest.Host, s step.Step, turn step.Turn) {
	t.Helper()
	if _, err := h.Take(t.Context(), s, turn); err != nil {
		t.Fatal(err)
	}
}

func TestANewFileIsNoMoreOpenThanItsContent(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`chmod 700 .; umask 022; mkdir -m 700 closed; mkdir -m 750 group; mkdir closed/open; echo a | tee closed/open/f >group/f; ln -s closed/open/f inside
		for mode in 400 600 640 666 755; do echo a >src$mode; chmod $mode src$mode; done; ln -s src600 link; printf %s "$1" >key`, privateKey)
	onHost := func(name string) *content.Ref { return &content.Ref{Origin: content.Host, Path: h.Repo + "/" + name} }
	for _, c := range []struct {
		file      File
		sensitive bool
		want      string
	}{
		{File{Src: onHost("src400")}, false, "400"},
		{File{Src: onHost("src600")}, false, "600"},
		{File{Src: onHost("src640")}, false, "640"},
		{File{Src: onHost("src666")}, false, "644"},
		{File{Src: onHost("src755")}, false, "644"},
		{File{Src: onHost("link")}, false, "600"},
		{File{Src: onHost("closed/open/f")}, false, "600"},
		{File{Src: onHost("inside")}, false, "600"},
		{File{Src: onHost("group/f")}, false, "640"},
		{File{Src: onHost("src600"), Perms: perms(0o644)}, false, "644"},
		{File{Template: &step.Template{Ref: *onHost("src600"), Rendered: *text("a")}}, false, "600"},
		{File{Src: &content.Ref{Origin: content.Repo, Path: "src600"}}, false, "644"},
		{File{Src: &content.Ref{Origin: content.Repo, Path: "key"}}, false, "600"},
		{File{Content: text(privateKey)}, false, "600"},
		{File{Content: text(privateKey), Perms: perms(0o640)}, false, "640"},
		{File{Template: &step.Template{Rendered: *text("tls:\n" + privateKey)}}, false, "600"},
		{File{Src: onHost("src666")}, true, "600"},
		{File{}, true, "600"},
	} {
		c.file.Dest = h.Repo + "/f"
		take(t, h, &c.file, step.Turn{Sensitive: c.sensitive})
		h.Expect("stat -c %a f; rm -f f", c.want)
	}
}

func TestAGroupsRightDoesNotPassToAnother(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("install -m 640 -g daemon /etc/hostname src; install -m 640 /etc/hostname roots; install -d -m 2755 -g adm shared")
	src := &content.Ref{Origin: content.Host, Path: h.Repo + "/src"}
	take(t, h, &File{Dest: h.Repo + "/a", Src: src}, step.Turn{})
	take(t, h, &File{Dest: h.Repo + "/b", Src: src, Group: "adm"}, step.Turn{})
	take(t, h, &File{Dest: h.Repo + "/shared/c", Src: &content.Ref{Origin: content.Host, Path: h.Repo + "/roots"}}, step.Turn{})
	h.Expect("stat -c %a a b shared/c", "600\n640\n600")
}

func TestAnExistingFileIsClosedOnlyForItsFirstKey(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`chmod 700 .; umask 022; printf %s "$1" | tee same >rotated; echo '# old' >>rotated; echo none | tee first >group; chmod 640 group`, privateKey)
	for _, name := range []string{"same", "rotated", "first", "group"} {
		take(t, h, &File{Dest: h.Repo + "/" + name, Content: text(privateKey)}, step.Turn{Sensitive: true})
	}
	h.Expect("stat -c %a same rotated first group | xargs", "644 644 600 640")
}

// openHost returns a host whose repository everyone can reach.
func openHost(t *testing.T) *steptest.Host {
	t.Helper()
	h := steptest.NewHost(t)
	h.Sh("chmod 755 . ..")
	if !isOpenToAll(h.Host, h.Repo, worldSearch) {
		t.Skip("TMPDIR is closed to others")
	}
	return h
}

func TestPrivateContentIsNotWrittenWhereEveryoneCanRead(t *testing.T) {
	h := openHost(t)
	h.Sh(`umask 022; mkdir -m 700 closed; echo pw | tee closed/f >own; chmod 600 own`)
	onHost := func(name string) *content.Ref { return &content.Ref{Origin: content.Host, Path: h.Repo + "/" + name} }
	for _, c := range []struct {
		file      File
		sensitive bool
		old       string
	}{
		{File{Content: text("pw\n")}, true, "old"},
		{File{Src: onHost("own")}, false, "old"},
		{File{Src: onHost("closed/f")}, false, "old"},
		{File{Template: &step.Template{Ref: *onHost("own"), Rendered: *text("pw\n")}}, false, "old"},
		{File{Content: text(privateKey)}, false, privateKey + "# old"},
	} {
		h.Sh(`printf %s "$1" >f; chmod 644 f`, c.old)
		c.file.Dest = h.Repo + "/f"
		turn := step.Turn{Sensitive: c.sensitive}
		h.InvalidateCache()
		if _, err := c.file.Check(t.Context(), h.Host, turn); err == nil || !strings.Contains(err.Error(), "set perms") {
			t.Errorf("%+v: got %v, want a refusal that names perms", c.file, err)
		}
		c.file.Perms = perms(0o644)
		take(t, h, &c.file, turn)
		c.file.Perms = nil
		take(t, h, &c.file, turn) // it is as declared now
		h.Expect("stat -c %a f; ! grep old f", "644")
	}
}

func TestAMirrorKeepsWhatAClosedFolderHidFromOthers(t *testing.T) {
	h := openHost(t)
	h.Sh(`umask 022; mkdir -m 700 closed; mkdir closed/src open; echo a | tee closed/src/same closed/src/new >open/same`)
	src := &content.Ref{Origin: content.Host, Path: h.Repo + "/closed/src"}
	take(t, h, &Directory{Dest: h.Repo + "/made", Src: src}, step.Turn{})
	take(t, h, &Directory{Dest: h.Repo + "/asked", Src: src, Perms: perms(0o755)}, step.Turn{})
	open := &Directory{Dest: h.Repo + "/open", Src: src}
	take(t, h, open, step.Turn{})
	h.Expect("stat -c %a made asked/new open open/same open/new | xargs; echo pw >closed/src/same", "700 644 755 644 600")
	h.Fails(open, "set perms")
	h.Expect("cat open/same", "a")
	open.Perms = perms(0o750)
	take(t, h, open, step.Turn{})
	h.Expect("cat open/same", "pw")
}

func TestAMirrorOpensNothingThatIsPrivate(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`umask 022; mkdir -p src/closed d/closed; cd src; echo new | tee same changed run closed/f >open; chmod 755 run
		printf %s "$1" | tee key >oldkey; cd ../d; cp ../src/same ../src/run ../src/open ../src/oldkey .; echo old >changed
		chmod 600 same; chmod 640 changed run; chmod 700 closed; chmod 666 open`, privateKey)
	d := &Directory{Dest: h.Repo + "/d", Src: &content.Ref{Origin: content.Repo, Path: "src"}}
	take(t, h, d, step.Turn{})
	h.Expect("diff -r src d; cd d; stat -c '%n=%a' * | xargs", "changed=640 closed=700 key=600 oldkey=644 open=644 run=750 same=600")
	d.Dest = h.Repo + "/sensitive"
	take(t, h, d, step.Turn{Sensitive: true})
	h.Expect("stat -c %a sensitive/open sensitive/run", "600\n700")
}

func TestANewMirrorIsNoMoreOpenThanItsFolderOnTheHost(t *testing.T) {
	h := steptest.NewHost(t)
	for mode, want := range map[string]string{"700": "700", "750": "750", "500": "700", "777": "755"} {
		h.Sh("chmod 700 .; mkdir src$1; echo a >src$1/f; chmod $1 src$1", mode)
		take(t, h, &Directory{Dest: h.Repo + "/d", Src: &content.Ref{Origin: content.Host, Path: h.Repo + "/src" + mode}}, step.Turn{})
		h.Expect("stat -c %a d; rm -r d; chmod 700 src$1", want, mode)
	}
}

func TestAPatchShowsNothingThatOthersPutInAClosedFile(t *testing.T) {
	h := steptest.NewHost(t)
	h.KeepBackups()
	f := &File{Dest: h.Repo + "/f", Content: text("a\n"), Perms: perms(0o640)}
	take(t, h, f, step.Turn{})
	h.Sh("echo login hunter2 >>f")
	if change, err := h.Plan(f); err != nil || change.Diffs[0].Patch(false) != step.PrivatePatch {
		t.Errorf("got %+v and %v, want a change whose patch is hidden", change, err)
	}
}

func TestAPatchShowsNoCopyOfASecret(t *testing.T) {
	h := steptest.NewHost(t)
	h.KeepBackups()
	take(t, h, &File{Dest: h.Repo + "/f", Content: secretText("hunter2"), Perms: perms(0o644)}, step.Turn{})
	change, err := h.Plan(&File{Dest: h.Repo + "/copy", Src: &content.Ref{Origin: content.Host, Path: h.Repo + "/f"}})
	if err != nil || change.Diffs[0].Patch != nil {
		t.Errorf("got %+v and %v, want a change with no patch", change, err)
	}
}

func TestAPatchShowsNoSecretThatAFileHeld(t *testing.T) {
	const old = "a\nlogin hunter2\n"
	for name, c := range map[string]struct {
		setup string
		first *File
		turn  step.Turn
		shows string
	}{
		"written as a secret":  {":", &File{Content: secretText(old), Perms: perms(0o644)}, step.Turn{}, ""},
		"written as sensitive": {":", &File{Content: text(old), Perms: perms(0o644)}, step.Turn{Sensitive: true}, ""},
		"found as declared":    {`printf %s "$1" >f`, &File{Content: secretText(old), Perms: perms(0o644)}, step.Turn{}, ""},
		"unknown and closed":   {`printf %s "$1" >f; chmod 640 f`, nil, step.Turn{}, ""},
		"a key":                {`printf 'hunter2\n%s' "$2" >f`, nil, step.Turn{}, "a private key"},
		"a password":           {`printf 'a\nDB_PASSWORD = hunter2\n' >f`, nil, step.Turn{}, "-DB_PASSWORD = (sensitive)\n"},
		"a URL":                {`printf 'a\ndb=postgres://app:hunter2@db/\n' >f`, nil, step.Turn{}, "@db/"},
		"no secret":            {":", &File{Content: text("a\nPasswordAuthentication yes\n"), Perms: perms(0o640)}, step.Turn{}, "-PasswordAuthentication yes\n"},
	} {
		t.Run(name, func(t *testing.T) {
			h := steptest.NewHost(t)
			h.KeepBackups()
			h.Sh("umask 022; "+c.setup, old, privateKey)
			if c.first != nil {
				c.first.Dest = h.Repo + "/f"
				take(t, h, c.first, c.turn)
			}
			h.NextRun()
			change, err := h.Plan(&File{Dest: h.Repo + "/f", Content: text("a\nb\n")})
			if err != nil {
				t.Fatal(err)
			}
			var patch string
			if change.Diffs[0].Patch != nil {
				patch = change.Diffs[0].Patch(false)
			}
			if strings.Contains(patch, "hunter2") || !strings.Contains(patch, c.shows) {
				t.Errorf("got %q, want %q in it and no secret", patch, c.shows)
			}
		})
	}
}
