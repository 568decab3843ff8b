package mount

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestAValidStepIsReadBackAsItWasWritten(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("ab /\\#\"'%$(),=040\u00a0é")))
	rapid.Check(t, func(t *rapid.T) {
		m := mounting(text.Draw(t, "device"), "/"+text.Draw(t, "dest"), "ext4", "o"+text.Draw(t, "options"))
		if m.Validate() != nil {
			return
		}
		want := m.entry(nil)
		if got := parseEntry(want.String() + "\n"); got == nil || got.Device != want.Device || got.Dest != want.Dest || got.String() != want.String() {
			t.Fatalf("%q was read as %#v", want, got)
		}
	})
}

func TestAnEditLeavesEveryOtherByte(t *testing.T) {
	const before = "# disks\r\nUUID=1\t/  ext4\r\nrubbish\n/dev/b /srv/a/b/ xfs ro 0 2 # logs"
	table := parseFstab(step.TextFile{Data: []byte(before)})
	for want, got := range map[string]string{
		before + "\n/dev/c /x xfs defaults 0 0\n": table.with(listing{}, new(mounting("/dev/c", "/x", "xfs").entry(nil))),
		"# disks\r\nUUID=1\t/  ext4\r\nrubbish\n": table.with(table.entries[1], nil),
		"# disks\r\nUUID=1\t/  ext4\r\nrubbish\n/dev/b /srv/a/b xfs defaults 0 2\n": table.with(
			table.entries[1], new(mounting("/dev/b", "/srv/a/b", "xfs").entry(table.entries[1].entry))),
		"# disks\r\nUUID=1\t/  ext4\r\nrubbish\n/dev/a /srv/a xfs defaults 0 0\n/dev/b /srv/a/b/ xfs ro 0 2 # logs": table.with(
			listing{}, new(mounting("/dev/a", "/srv/a", "xfs").entry(nil))),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPasswordInFstabIsNotShown(t *testing.T) {
	if got := parseEntry("//a/b /b cifs user=u,password=hunter2").shown(); got != "//a/b /b cifs user=u,password=... 0 0" {
		t.Error(got)
	}
}

func TestWhatMountWouldMisreadIsRefused(t *testing.T) {
	h := steptest.NewHost(t)
	h.Refuses(mounting("/dev/a", "data", "ext4"), "dest")
	h.Refuses(mounting("/dev/a", "/a\n/dev/b /b", "ext4"), "dest")
	h.Refuses(&Mount{Dest: "/", Type: "auto", Absent: true}, "dest")
	h.Refuses(mounting("", "/a", "ext4"), "device")
	h.Refuses(mounting("--bind", "/a", "ext4"), "device")
	h.Refuses(mounting("srv", "/a", "none", "bind"), "device")
	h.Refuses(mounting("/dev/a", "/a", "-a"), "type")
	for _, options := range []string{"ro noexec", "ro,,noexec", `context="a`, "ro\nx", "remount"} {
		h.Refuses(mounting("/dev/a", "/a", "ext4", options), "options")
	}
}

func TestAnEntryDoesNotLoseItsSubvolume(t *testing.T) {
	old := parseEntry("UUID=1 /home btrfs defaults,subvol=@home 0 0")
	for options, want := range map[string]string{"nodev": "subvol=@home", "nodev,subvol=@home": "", "subvolid=5": ""} {
		if got := mounting("UUID=1", "/home", "btrfs", options).entry(old).lostSubvolume(old); got != want {
			t.Errorf("%s loses %q, want %q", options, got, want)
		}
	}
}
