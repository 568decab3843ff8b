package setting

import (
	"path/filepath"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestSSHDEdits(t *testing.T) {
	const matched = "#X11Forwarding no\nUsePAM yes\n\nMatch User git\n  X11Forwarding yes\n"
	testEdits(t, "sshd_config", []editCase{
		{"any case", "permitrootlogin=yes # c\r\n", "", "PermitRootLogin", "false", "permitrootlogin=no # c\r\n"},
		{"global goes above Match", matched, "", "X11Forwarding", `"no"`, "#X11Forwarding no\nUsePAM yes\nX11Forwarding no\n\nMatch User git\n  X11Forwarding yes\n"},
		{"in a Match", matched, "user  git", "X11Forwarding", `"no"`, "#X11Forwarding no\nUsePAM yes\n\nMatch User git\n  X11Forwarding no\n"},
		{"a new Match", matched, "Match User Git", "ForceCommand", `"a # b"`, matched + "\nMatch User Git\n\tForceCommand a # b\n"},
		{"under Match all", "Match User a\nBanner x\nMatch all\nBanner y\n", "", "Banner", `"z"`, "Match User a\nBanner x\nMatch all\nBanner z\n"},
		{"a keyword that repeats", "Port 22\nUsePAM yes\n", "", "Port", "[22, 2222]", "Port 22\nPort 2222\nUsePAM yes\n"},
		{"all its lines go", "AcceptEnv A\nAcceptEnv B\n", "", "AcceptEnv", "", ""},
		{"above its other name", "KbdInteractiveAuthentication yes\n", "", "ChallengeResponseAuthentication", "false", "ChallengeResponseAuthentication no\nKbdInteractiveAuthentication yes\n"},
	})
}

func TestSSHDRefusals(t *testing.T) {
	testRefusals(t, "sshd_config", []editCase{
		{"twice", "UsePAM no\nusepam yes\n", "", "UsePAM", "false", "twice, on lines 1 and 2"},
		{"one value for two lines", "Port 1\nPort 2\n", "", "Port", "1", "as a list"},
		{"a list for one value", "", "", "Ciphers", `["a","b"]`, "takes one value"},
		{"an earlier Match wins", "Match all\nBanner a\nMatch User b\nBanner b\n", "User b", "Banner", `"b"`, "line 2 of"},
		{"no value", "UsePAM\n", "", "Port", "1", "line 1 is no keyword"},
		{"a comment", "", "", "Banner", `"a #b"`, "comment"},
		{"an open quote", "", "", "Banner", `"it's"`, "quote"},
		{"a second line", "", "", "Banner", `"a\nPort 1"`, "line break"},
	})
}

func TestIncludedFilesCount(t *testing.T) {
	const main = "Include sshd_config.d/*.conf\nX11Forwarding no\n"
	f := newFixture(t, "sshd_config", main)
	folder := filepath.Join(filepath.Dir(f.dest), "sshd_config.d")
	f.write(folder+"/50-cloud.conf", "PasswordAuthentication yes\nX11Forwarding yes\nAllowUsers b\nSubsystem sftp a\nMatch User a\nUseDNS yes\n")
	f.write(folder+"/.hidden.conf", "UseDNS yes\n")

	f.Misses(f.text("X11Forwarding", "no"), "line 2 of "+folder+"/50-cloud.conf")
	f.Fails(f.text("Subsystem", "sftp b"), "line 4 of")
	f.run(f.text("PasswordAuthentication", "no"))
	f.run(f.text("UseDNS", "no"))
	f.run(f.text("AllowUsers", "a"))
	f.Warned("line 3 of " + folder + "/50-cloud.conf adds to AllowUsers")
	f.holds("PasswordAuthentication no\n" + main + "UseDNS no\nAllowUsers a\n")

	dropIn := f.text("X11Forwarding", "no")
	dropIn.Create, dropIn.Dest = true, folder+"/99-late.conf"
	f.Fails(dropIn, "line 2 of "+folder+"/50-cloud.conf")
	dropIn.Dest = folder + "/10-early"
	f.Fails(dropIn, "an Include line for")
	dropIn.Dest = folder + "/10-early.conf"
	f.run(dropIn)
	f.Converge(f.text("X11Forwarding", "no"), "")
}

func TestSSHDJudgesItsOwnFiles(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	f := newFixture(t, "unused", "")
	f.dest = "/etc/ssh/sshd_config"
	before := f.Sh("cat " + f.dest)
	f.Fails(f.text("PermitRootLogn", "no"), "sshd does not accept")
	f.Fails(f.text("PermitRootLogin", "never"), "sshd does not accept")
	f.Fails(f.step("User a", "Port", "1"), "sshd does not accept")
	f.Expect("cat "+f.dest, before)
	f.run(f.text("PermitRootLogin", "no"))
	f.run(f.text("UseLogin", "no")) // only deprecated
}
