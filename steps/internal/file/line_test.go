package file

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// A lineCase is a file, a step, and the file afterwards or a part of the error.
type lineCase struct {
	file, before string
	step         Line
	line         string
	after, fails string
}

func runLineCases(t *testing.T, cases []lineCase) {
	t.Helper()
	h := steptest.NewHost(t)
	for _, c := range cases {
		l := c.step
		if l.Dest = h.Repo + "/f" + c.file; c.line != "" {
			l.Text = text(c.line)
		}
		if err := os.WriteFile(l.Dest, []byte(c.before), 0o644); err != nil {
			t.Fatal(err)
		}
		_, err := h.Take(t.Context(), &l, step.Turn{})
		got, _ := os.ReadFile(l.Dest)
		if c.fails != "" && (err == nil || !strings.Contains(err.Error(), c.fails) || string(got) != c.before) ||
			c.fails == "" && (err != nil || string(got) != c.after) {
			t.Errorf("%q in %q with %+v: got %q and %v, want %q%s", c.line, c.before, c.step, got, err, c.after, c.fails)
		}
	}
}

func TestLineLeavesEveryOtherByte(t *testing.T) {
	k := Line{Match: "^k="}
	runLineCases(t, []lineCase{
		{line: "k=1", before: "", after: "k=1\n"},
		{line: "k=1", before: "a", after: "a\nk=1\n"},
		{line: "k=1", before: "a\r", after: "a\r\nk=1\n"},
		{line: "k=1", before: "a\r\n\xff", after: "a\r\n\xff\r\nk=1\r\n"},
		{line: "k=1", before: "k=1\nk=1", after: "k=1\nk=1"},
		{line: "k=1", before: "k=10\n", after: "k=10\nk=1\n"},
		{line: "k=1", step: k, before: "a\r\nk=2", after: "a\r\nk=1"},
		{line: "k=1", step: k, before: input.BOM + "k=2\n", after: input.BOM + "k=1\n"},
		{line: "k=1", step: Line{Before: "^"}, before: input.BOM + "a\r\nb", after: input.BOM + "k=1\r\na\r\nb"},
		{line: "k=1", step: Line{After: "^b"}, before: "a\r\nb", after: "a\r\nb\r\nk=1\r\n"},
		{line: "k=1", step: Line{Absent: true}, before: "k=1\r\na\r\nk=1", after: "a\r\n"},
		{line: "k=1", step: Line{Absent: true, Match: "^j"}, before: "k=1\nj\na", after: "a"},
	})
}

func TestLineDeletesNoMatchUnasked(t *testing.T) {
	k, all := Line{Match: `^[#;]?\s*k=`}, Line{Match: `^[#;]?\s*k=`, All: true}
	runLineCases(t, []lineCase{
		{line: "k=1", step: k, before: "#k=0\n", after: "k=1\n"},
		{line: "k=1", step: k, before: "#k=0\nk=2\n; k=3\n", after: "#k=0\nk=1\n; k=3\n"},
		{line: "k=1", step: k, before: "k=1\nk=1\n", after: "k=1\nk=1\n"},
		{line: "k=1", step: k, before: "k=2\nk=3\n", fails: "several lines match: line 1 and line 2; narrow match to one, or set all = true"},
		{line: "k=1", step: k, before: "k=1\nk=3\n", fails: "several lines match"},
		{line: "k=1", step: k, before: "#k=2\n#k=3\n", fails: "several lines match"},
		{line: "k=1", step: k, before: "[a]\n#k=2\n[b]\nk=3\n", fails: `line 2 (under "[a]") and line 4 (under "[b]")`},
		{line: "#k=1", step: k, before: "#k=0\nk=1\n", after: "#k=0\n#k=1\n"},
		{line: "k=1", step: all, before: "k=2\r\nb\nk=3\n#k=4\n", after: "k=1\r\nb\n"},
		{line: "k=1", step: all, before: "[a]\nk=2\nk=3\n[b]\nk=4\n[c]\n", after: "[a]\nk=1\n[b]\nk=1\n[c]\n"},
		{line: "k=1", step: Line{Match: "^#k"}, before: "#k\na\nk=1\n", after: "#k\na\nk=1\n"},
		{line: "k=1", step: Line{Match: "^k=2"}, before: "k=2\na\nk=1\n", after: "a\nk=1\n"},
		{line: "k=1", step: Line{Match: "^k=2"}, before: "[a]\nk=2\n[b]\nk=1\n", fails: "several lines match"},
		{step: Line{Match: " ann$", Absent: true}, before: "rsa ann\nrsa bob\ned ann\n\n", after: "rsa bob\n\n"},
		{step: Line{Match: "^k", Absent: true}, before: "k\nMatch User a\nk\n", fails: "set all = true to remove them all"},
		{step: Line{Match: "^k", Absent: true, All: true}, before: "k\nMatch User a\nk\n", after: "Match User a\n"},
		{step: Line{Match: "^k", Absent: true, After: `^\[b`}, before: "[a]\nk\n[b]\nk\n[c]\nk\n", after: "[a]\nk\n[b]\n[c]\nk\n"},
		{step: Line{Match: "^k", Absent: true, After: `^\[b`}, before: "[a]\nk\n", after: "[a]\nk\n"},
	})
}

func TestLineKnowsOpenSSHBlocks(t *testing.T) {
	const (
		want  = "PasswordAuthentication no"
		block = "Match User backup\n\tPasswordAuthentication yes\n"
		match = `^#?\s*PasswordAuthentication\b`
		hosts = "Host web\n  User a\nHost web2\n  User b\n"
	)
	plain, placed := Line{Match: match}, Line{Match: match, Before: `^Match\b`}
	runLineCases(t, []lineCase{
		{line: want, step: plain, before: "#PasswordAuthentication yes\n" + block, fails: `set before = '^Match\b' for a line that binds all`},
		{line: want, step: placed, before: "#PasswordAuthentication yes\n" + block, after: want + "\n" + block},
		{line: want, step: plain, before: "UsePAM yes\n" + block, fails: `only at line 3 (under "Match User backup")`},
		{line: want, step: Line{Match: match, All: true}, before: block, fails: "only at line 2"},
		{line: want, step: placed, before: "UsePAM yes\n" + block + "Match Group b\n", after: "UsePAM yes\n" + want + "\n" + block + "Match Group b\n"},
		{line: want, step: placed, before: "UsePAM yes\n#Match User anoncvs\n", after: "UsePAM yes\n#Match User anoncvs\n" + want + "\n"},
		{line: want, before: "Match User a\n" + want + "\n", fails: "only at line 2"},
		{line: want, before: want + "\nMatch User a\n" + want + "\n", after: want + "\nMatch User a\n" + want + "\n"},
		{line: want, before: block, fails: `under "Match User backup" (line 1)`},
		{line: want, before: "match group a\n", fails: `before = '^match\b'`},
		{line: want, before: block + "Match all\n", after: block + "Match all\n" + want + "\n"},
		{line: want, step: Line{Before: "^Match Group"}, before: block + "Match Group b\n", fails: `would be under "Match User backup"`},
		{line: "\t" + want, step: plain, before: block, after: "Match User backup\n\t" + want + "\n"},
		{line: "Match Group b", before: block, after: block + "Match Group b\n"},
		{line: "Port 2", before: hosts, fails: `after = '^Host web2\s*$'`},
		{line: "Port 2", file: "ssh_config", before: "host=web\n", fails: "would be under"},
		{line: "Port 2", before: hosts + "Host *\n", after: hosts + "Host *\nPort 2\n"},
		{line: "  User c", step: Line{Match: `^\s*User `, After: `^Host web\s*$`}, before: hosts, after: "Host web\n  User c\nHost web2\n  User b\n"},
		{line: "  User c", step: Line{After: "^Host web"}, before: hosts, fails: `after matches in several sections: "Host web" (line 1) and "Host web2" (line 3)`},
	})
}

func TestLineKnowsSections(t *testing.T) {
	const (
		myCnf = "[client]\nport = 1\n\n[mysqld] # the server\nuser = m\n[mysqldump]\nquick\n"
		unit  = "[Unit]\nAfter=a\n[Service]\nExecStart=/bin/a \\\n  --flag\n[Install]\n"
	)
	runLineCases(t, []lineCase{
		{line: "bind = a", before: myCnf, fails: `"[client]" (line 1), "[mysqld] # the server" (line 4) and "[mysqldump]" (line 6)`},
		{line: "port = 2", step: Line{Match: "^port", After: `^\[mysqld\]`}, before: myCnf, after: strings.Replace(myCnf, "user", "port = 2\nuser", 1)},
		{line: "port = 1", step: Line{Before: `^\[mysqldump`}, before: myCnf, after: strings.Replace(myCnf, "= m\n", "= m\nport = 1\n", 1)},
		{line: "port = 2", step: Line{Match: "^port", After: `^\[server\]`}, before: myCnf, fails: "that matches after does not exist"},
		{line: "port = 2", step: Line{Before: " = "}, before: myCnf, fails: "before matches in several sections"},
		{line: "[extra]", before: myCnf, after: myCnf + "[extra]\n"},
		{line: "limit = 2", step: Line{Match: `^;?\s*limit`}, before: "[PHP]\n; limit = 0\nlimit = 1\n[Date]\n", after: "[PHP]\n; limit = 0\nlimit = 2\n[Date]\n"},
		{line: "k=1", before: "# about\n[Journal]\n", after: "# about\n[Journal]\nk=1\n"},
		{line: "k=1", before: "top=1\n[ req ]\n", fails: `before = '^\s*\['`},
		{line: "Nice=1", step: Line{After: "^ExecStart"}, before: unit, after: strings.Replace(unit, "[Install]", "Nice=1\n[Install]", 1)},
		{line: "ExecStart=/bin/b", step: Line{Match: "^ExecStart="}, before: unit, fails: "ends in a backslash"},
		{step: Line{Match: "^ExecStart=", Absent: true}, before: unit, fails: "ends in a backslash"},
		{step: Line{Match: "^ExecStart=|--flag", Absent: true}, before: unit, after: "[Unit]\nAfter=a\n[Service]\n[Install]\n"},
	})
}

func TestLineAppendsToFilesThatOnlySeemToHaveSections(t *testing.T) {
	var cases []lineCase
	for _, file := range []string{
		"local all all peer\nhost all all ::1/128 md5\n",
		"[ -f a ]\n[ -f b ]\n[[ -n $x ]]\n",
		"[web]:2222 ssh-ed25519 AAAA\n[db]:2222 ssh-ed25519 AAAA\n",
		"class \"a\" {\n  match hardware;\n}\n",
		"Host = db\nMatch = any\n",
		"[OUTPUT]\n    Match *\n    Host a\n",
	} {
		cases = append(cases, lineCase{line: "new", before: file, after: file + "new\n"})
	}
	runLineCases(t, cases)
}

func TestLineGoesOnTheRightSideOfItsAnchor(t *testing.T) {
	const servers = "server {\n  name a;\n  listen 1;\n}\nserver {\n  name b;\n  listen 2;\n}\n"
	runLineCases(t, []lineCase{
		{line: "allow b", step: Line{Before: "^reject"}, before: "allow a\nreject\nallow b\n", after: "allow a\nallow b\nreject\n"},
		{line: "k=1", step: Line{Match: "^k=", After: "^b"}, before: "k=0\na\nb\nc\n", after: "a\nb\nk=1\nc\n"},
		{line: "k=1", step: Line{Match: "^k=", After: "^b"}, before: "k=0\nb\nk=2\n", fails: "several lines match"},
		{line: "deb c", step: Line{After: "^deb "}, before: "deb a\ndeb b\n# end\n", after: "deb a\ndeb b\ndeb c\n# end\n"},
		{line: "Port 2", step: Line{Match: "^#?Port", After: "^#Port"}, before: "#Port 22\na\n", after: "#Port 22\nPort 2\na\n"},
		{line: "Port 2", step: Line{Match: "^#?Port", After: "^#?Port"}, before: "Port 22\na\n", after: "Port 2\na\n"},
		{line: "Port 2", step: Line{After: "^#Port"}, before: "a\n", fails: "matches after does not exist"},
		{line: "ann ALL=ALL", step: Line{Before: "^[#@]includedir"}, before: "root ALL=ALL\n#includedir d\n", after: "root ALL=ALL\nann ALL=ALL\n#includedir d\n"},
		{line: "@includedir e", step: Line{Match: "includedir"}, before: "# see includedir\n#includedir d\n", after: "# see includedir\n@includedir e\n"},
		{line: "  listen 3;", step: Line{Match: "listen", After: "name b"}, before: servers, after: strings.Replace(servers, "2", "3", 1)},
		{line: "  listen 3;", step: Line{Match: "listen", After: "name a", Before: "^}"}, before: servers, after: strings.Replace(servers, "1", "3", 1)},
		{line: "  listen 3;", step: Line{Match: "listen 1", After: "name b"}, before: servers, fails: "set both after and before"},
	})
}

func TestLineRefusals(t *testing.T) {
	h := steptest.NewHost(t)
	h.Refuses(&Line{Match: "a"}, "line")
	h.Refuses(&Line{Text: text("a\nb")}, "line")
	h.Refuses(&Line{Text: text("a"), Match: "(?=a)"}, "match")
	h.Refuses(&Line{Text: text("a"), Before: "("}, "before")
	h.Refuses(&Line{Text: text("a"), After: "[mysqld"}, "after")
	h.Refuses(&Line{Text: text("a"), Validator: "true"}, "validate")
	h.Sh(`printf 'a\0' >wide; echo a >f`)
	h.Fails(&Line{Dest: h.Repo + "/wide", Text: text("b")}, "UTF-16")
	h.Fails(&Line{Dest: h.Repo + "/f", Text: text("b"), Validator: "echo theirs >>" + h.Repo + "/f; : %s"}, "something else changed it")
	h.Misses(&Line{Dest: h.Repo + "/new/f", Text: text("b")}, "create = true")
	_, err := h.Take(t.Context(), &Line{Dest: h.Repo + "/new/deep/f", Text: text("b"), Create: true, Validator: "false %s"}, step.Turn{})
	if !errors.Is(err, step.ErrUntouched) {
		t.Fatalf("got %v, want it untouched", err)
	}
	h.Converge(&Line{Dest: h.Repo + "/none", Match: "a", Absent: true, Create: true}, "")
	h.Expect("cat f; ls -A | xargs", "a\ntheirs\nf wide")
}

func TestLineEditsThroughALinkThatNoOneElseCouldPlant(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("mkdir -m 755 d; mkdir -m 777 shared; echo a >f; ln -s ../f d/link; ln -s d/link chain; ln -s ../f shared/link; ln -s none dangling")
	l := &Line{Dest: h.Repo + "/chain", Text: text("b")}
	h.Converge(l, "create; line >b")
	h.Expect("cat f; readlink chain d/link", "a\nb\nd/link\n../f")
	h.Converge(h.Orphan(LineKind(), l, true), "remove; line line 2>absent")
	h.Fails(&Line{Dest: h.Repo + "/shared/link", Text: text("b")}, "could have planted")
	h.Misses(&Line{Dest: h.Repo + "/dangling", Text: text("b"), Create: true}, "the target of the link")
	h.Converge(&Line{Dest: h.Repo + "/dangling", Text: text("b"), Absent: true}, "")
	h.Expect("cat f; ls | xargs", "a\nchain d dangling f shared")
}

func TestSecretLineLeavesNoTrace(t *testing.T) {
	h := steptest.NewHost(t)
	l := &Line{Name: "pw", Dest: h.Repo + "/f", Text: secretText("pw=hunter2"), Match: "^pw=", Create: true}
	h.Converge(l, "create; line >(sensitive)")
	h.Expect("stat -c %a f", "600")
	history := h.Memo.Get(l.historyKey(h.Turn(l)))
	if claims := l.Footprint().Claims; len(claims) != 1 || claims[0] != lineThing(l.Dest, "match", l.Match) || history == "" || strings.Contains(l.Note(h.Host)+history, "hunter2") {
		t.Fatalf("got claims %v, note %q and history %q", claims, l.Note(h.Host), history)
	}
}

func TestSecretLineIsRefusedWhereEveryoneReads(t *testing.T) {
	h := steptest.NewHost(t)
	l := &Line{Dest: h.Repo + "/d/f", Text: secretText("pw=hunter2")}
	h.Sh("chmod 711 .. .; mkdir -m 755 d; echo a >d/f; chmod 644 d/f")
	h.Misses(l, "everyone can read it (mode 644)")
	h.Misses(&Line{Dest: l.Dest, Text: text("PrivateKey = " + strings.Repeat("A", 43) + "=")}, "everyone can read it")
	if _, err := h.Take(t.Context(), &Line{Dest: l.Dest, Text: text("pw=1")}, step.Turn{Sensitive: true}); !errors.Is(err, step.ErrMissing) {
		t.Fatalf("a sensitive line got %v", err)
	}
	h.Sh("chmod 640 d/f")
	h.Converge(l, "create; line >(sensitive)")
	h.Sh("chmod 604 d/f")
	h.Fails(l, "everyone can read it")
	h.Sh("chmod 750 d")
	h.Converge(l, "")
	h.Sh("chmod 755 d")
	l.Absent = true
	h.Converge(l, "remove; line line 2>absent")
	h.Expect("stat -c %a d/f; cat d/f", "604\na")
}

func TestAPlanShowsNoRetiredSecretLine(t *testing.T) {
	h := steptest.NewHost(t)
	h.FS.WrittenDir = t.TempDir()
	h.Sh("mkdir -m 700 d; echo pw=found >d/found; echo a | tee d/plain >d/written; chmod 644 d/*")
	h.Converge(&Line{Dest: h.Repo + "/d/found", Text: secretText("pw=found")}, "")
	h.Converge(&Line{Dest: h.Repo + "/d/written", Text: secretText("pw=new")}, "create; line >(sensitive)")
	for name, shown := range map[string]bool{"found": false, "written": false, "plain": true} {
		change, err := h.Plan(&Line{Dest: h.Repo + "/d/" + name, Text: text("pw_file=/pw"), Match: "^pw"})
		if err != nil || (change.Diffs[0].Patch != nil) != shown {
			t.Errorf("%s: got %+v and %v", name, change, err)
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add([]byte("\xef\xbb\xbfPort 1\r\n# c\r\nPort 2\r\nlast\r"), "Port 22", "Port", "", "", true)
	f.Add([]byte("[a]\nb\n[c]\nb"), "b2", "b", "", "[c", false)
	f.Add([]byte("a\nMatch User b\nc\n"), "c", "d", "Match", "", false)
	f.Fuzz(func(t *testing.T, data []byte, line, match, before, after string, all bool) {
		prefix := func(text string) string {
			if text == "" {
				return ""
			}
			return `^\Q` + text + `\E`
		}
		l := &Line{Text: text(line), Match: prefix(match), Before: prefix(before), After: prefix(after), All: all}
		if l.Validate() != nil || strings.HasPrefix(line, input.BOM) {
			return
		}
		editor, _ := l.editor(splitLines(step.TextFile{Path: "f", Data: data}))
		others := func() (found string) {
			for _, line := range editor.file.lines {
				if !editor.isCandidate(line.text) {
					found += line.text + "\n"
				}
			}
			return found
		}
		made, err := editor.keep()
		if err != nil {
			return
		}
		kept := others()
		if editor.file = splitLines(step.TextFile{Path: "f", Data: editor.file.apply(made)}); others() != kept || editor.file.copies(line) == nil {
			t.Fatalf("it became %q", editor.file.Data)
		}
	})
}
