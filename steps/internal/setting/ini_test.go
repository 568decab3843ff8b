package setting

import "testing"

func TestINIEdits(t *testing.T) {
	testEdits(t, "app.ini", []editCase{
		{"one section of two", "[a]\nport=1\n[b]\nport  =  2 ; why\n", "b", "port", "3", "[a]\nport=1\n[b]\nport  =  3 ; why\n"},
		{"mark, CRLF and no last end", "\ufeff[a]\r\n\tx = 1", "a", "y", "true", "\ufeff[a]\r\n\tx = 1\r\n\ty = true\r\n"},
		{"above the next section's comment", "[a]\nx=1\n\n# about b\n[b]\n", "a", "y", `"$(x) 5%"`, "[a]\nx=1\ny=$(x) 5%\n\n# about b\n[b]\n"},
		{"a commented default stays", "[PHP]\n;limit = 1\n", "PHP", "limit", `"2M"`, "[PHP]\nlimit = 2M\n;limit = 1\n"},
		{"new section", "[a]\nx = 1\n", `remote "origin"`, "url", `"-u"`, "[a]\nx = 1\n\n[remote \"origin\"]\nurl = -u\n"},
		{"no sections", "port = 5432\t\t# restart\ninclude_dir 'conf.d'\n", "", "port", "5433", "port = 5433\t\t# restart\ninclude_dir 'conf.d'\n"},
		{"above all sections", "top = 1\n[a]\nx = 1\n", "", "x", "2", "top = 1\nx = 2\n[a]\nx = 1\n"},
		{"where its example is", ";mode = dev\n[a]\nx = 1\n", "", "mode", "2", ";mode = dev\nmode=2\n[a]\nx = 1\n"},
		{"a shell may read it", "# periodic=0\n", "", "periodic", "1", "# periodic=0\nperiodic=1\n"},
		{"a mark in quotes", "a = 'x # y' # c\n", "", "a", `"'z'"`, "a = 'z' # c\n"},
		{"empty with a comment", "a = ; c\n", "", "a", "1", "a = 1 ; c\n"},
		{"empty", "a =\n", "", "a", "1", "a = 1\n"},
		{"a colour", "a = #fff\n", "", "a", `"red"`, "a = red\n"},
		{"a value like a comment", "a = 1\n", "", "a", `"x ; y"`, "a = x ; y\n"},
		{"a lone word", "[m]\nskip-x\n!includedir /d\n", "m", "skip-x", "1", "[m]\nskip-x = 1\n!includedir /d\n"},
		{"colons", "[a]\nurl: http://x?a=b\n", "a", "url", `"y"`, "[a]\nurl: y\n"},
		{"a list grows", "e=a\nx=1\n", "", "e", `["a","b"]`, "e=a\ne=b\nx=1\n"},
		{"a list shrinks", "e=a\nx=1\ne=b\n", "", "e", `["c"]`, "e=c\nx=1\n"},
		{"below a continued value", "[a]\nd =\n  x==1\n  y\n[b]\n", "a", "e", "1", "[a]\nd =\n  x==1\n  y\ne = 1\n[b]\n"},
		{"outside a block", "[a]\n# BEGIN hpt-agent b\nx = 1\n# END hpt-agent b\n[b]\n", "a", "y", "2", "[a]\n# BEGIN hpt-agent b\nx = 1\n# END hpt-agent b\ny = 2\n[b]\n"},
		{"Latin-1", "; caf\xe9\na = \xe9\n", "", "a", "1", "; caf\xe9\na = 1\n"},
		{"removed", "[a]\nx = 1\n[b]\nx = 2\n", "a", "x", "", "[a]\n[b]\nx = 2\n"},
		{"right already", "a=1   # c\n", "", "a", "1", "a=1   # c\n"},
	})
}

func TestINIRefusals(t *testing.T) {
	testRefusals(t, "app.conf", []editCase{
		{"twice", "[a]\nx=1\n[b]\n[a]\nx=1\n", "a", "x", "1", "twice, on lines 2 and 5"},
		{"twice, to be removed", "x=1\nx=2\n", "", "x", "", "twice"},
		{"open bracket", "[a\nx=1\n", "a", "x", "2", "line 1: the section's name has no closing bracket"},
		{"not INI", "server {\n  listen 80;\n}\n", "", "x", "1", "line 1 is no key"},
		{"backslash", "x = a \\\n  b\n", "", "x", "1", "may go on in line 2"},
		{"indented rest", "[r]\nurl = a\n  http://b?c=d\n", "r", "url", "1", "may go on in line 3"},
		{"section left out", "[PHP]\nx = 1\n", "", "x", "2", `set section = "PHP"`},
		{"section left out, with all keys in comments", "[a]\n[Journal]\n#Storage=auto\n", "", "Storage", "2", `set section = "Journal" (line 2)`},
		{"key in another case", "Port = 1\n", "", "port", "2", "differs only in case"},
		{"section in another case", "[Global]\n", "global", "x", "2", "differs only in case"},
		{"line break", "", "", "x", `"a\n[b]"`, "line break"},
		{"last backslash", "", "", "x", `"a\\"`, "backslash"},
		{"a map", "", "", "x", `{"a":1}`, "only JSON and YAML"},
	})
}

func TestValueLikeACommentIsReplacedWhole(t *testing.T) {
	f := newFixture(t, "app.ini", "a = 1\n")
	f.run(f.text("a", "x #y"))
	f.run(f.text("a", "x"))
	f.holds("a = x\n")
}

func TestAnEmptySectionIsAboveAllOthers(t *testing.T) {
	f := newFixture(t, "app.ini", "[a]\nx = 1\n")
	s := f.text("x", "2")
	s.Section = new("")
	f.run(s)
	f.holds("x=2\n[a]\nx = 1\n")
}

func TestNoCommentFollowsAValueInPropertiesOrUnits(t *testing.T) {
	testEdits(t, "app.properties", []editCase{{"properties", "greeting=we are #1\n", "", "greeting", `"we are"`, "greeting=we are\n"}})
	testEdits(t, "systemd/a.conf", []editCase{{"drop-in", "[S]\nExecStart=/a ; /b\n", "S", "ExecStart", `"/c"`, "[S]\nExecStart=/c\n"}})
}
