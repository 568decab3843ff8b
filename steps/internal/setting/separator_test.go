package setting

import "testing"

func TestASeparatorThatCannotBeToldIsNotGuessed(t *testing.T) {
	const refusal = `set format = "ini" for the first, or use a line step`
	testRefusals(t, "app.conf", []editCase{
		{"its example has a space", "# port 6379\n# a = 1\n# b = 2\n", "", "port", "1", refusal},
		{"other examples have", "#bind 127.0.0.1 ::1\n# 1k => 1000 bytes\n# size=bytes\n", "", "port", "1", refusal},
		{"prose", "# Put your own settings here.\n", "", "port", "1", refusal},
		{"empty", "", "", "port", "1", refusal},
		{"lone words", "rtcsync\n", "", "port", "1", refusal},
		{"a mark in a value", "# a=1\noptions kvm nested=1\nURI ldap://a\n", "", "port", "1", refusal},
	})
}

func TestWhatTellsTheSeparator(t *testing.T) {
	testEdits(t, "app.conf", []editCase{
		{"its example", "# Network settings\n#port = 53\n", "", "port", "1", "# Network settings\n#port = 53\nport=1\n"},
		{"other examples", "# The name of the host.\n#name=a\n", "", "port", "1", "# The name of the host.\n#name=a\nport=1\n"},
		{"a setting", "# port 80\na=1\n", "", "port", "1", "# port 80\na=1\nport=1\n"},
		{"the step's section", "", "a", "port", "1", "[a]\nport = 1\n"},
	})
	for _, name := range []string{"app.ini", "sysctl.d/app.conf"} {
		testEdits(t, name, []editCase{{name, "", "", "port", "1", "port=1\n"}})
	}
	f := newFixture(t, "app.conf", "")
	s := f.text("port", "1")
	s.Format = iniFormat
	f.run(s)
	f.holds("port=1\n")
}
