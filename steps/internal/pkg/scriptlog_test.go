package pkg

import "testing"

func TestAptLogsWhatScriptsPrint(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		logsScripts(f, "/var/log/apt/term.log")
		f.Expect("grep -c '^Install: t-loud' /var/log/apt/history.log; stat -c %a /var/log/apt/term.log", "1\n640")
	})
}

func TestDNFLogsWhatScriptsPrint(t *testing.T) {
	in(t, withDNF, func(_ *testing.T, f fixture) {
		logsScripts(f, dnfLog)
		f.Expect("grep -c 'Installed: t-loud' /var/log/dnf.rpm.log", "1")
	})
}

// logsScripts prints more after its two lines than the agent keeps of any command.
func logsScripts(f fixture, log string) {
	f.repo.Publish(built{Name: "t-loud", Version: "1-1", Script: "echo notice-$((40+2)); echo notice-$((40+3)) >&2; seq 20000"})
	f.Converge(&Package{Name: "t-loud"}, "create; version absent>installed")
	f.Expect("grep -o 'notice-4[23]' "+log, "notice-42\nnotice-43")
}
