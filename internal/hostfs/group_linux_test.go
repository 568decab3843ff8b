package hostfs

import (
	"os"
	"strings"
	"testing"
)

// stageGroup has a and b replaced and c made, in a group that is still open.
func stageGroup(t *testing.T) (fixture, *Group) {
	f := newManaged(t, "mkdir host; echo old >host/a; echo old >host/b; chmod 640 host/b").withJournal()
	group := f.BeginGroup()
	t.Cleanup(group.Close)
	for _, name := range []string{"a", "b", "c"} {
		f.replace("host/"+name, "new\n")
	}
	return f, group
}

func (f fixture) commit(group *Group, want int) {
	f.t.Helper()
	placed, err := group.Commit()
	if group.Close(); err != nil || placed != want {
		f.t.Fatalf("got %d files and %v, want %d", placed, err, want)
	}
	f.expect("find . "+f.Journal.Dir+" -name '.hpt-*'", "")
}

func (f fixture) undoesAll() {
	f.t.Helper()
	if left := f.undo(); left != nil {
		f.t.Fatalf("not undone: %q", left)
	}
}

func TestAGroupLeavesWhatSingleWritesWould(t *testing.T) {
	f, group := stageGroup(t)
	f.expect("cat host/*; find kept "+f.Journal.Dir+" -type f ! -name '.hpt-*'", "old\nold")
	f.commit(group, 3)
	f.expect("cat host/*; stat -c %a host/b; find kept -type f | xargs cat", "new\nnew\nnew\n640\nold\nold")
	if !f.Provenance(f.dir + "/host/b").Ours {
		t.Error("the new content is not known as the agent's")
	}
	f.undoesAll()
	f.expect("cat host/*", "old\nold")
}

func TestAGroupStopsAtAFileThatChangedAfterItsBackup(t *testing.T) {
	f, group := stageGroup(t)
	f.expect("echo theirs >>host/b", "")
	f.commit(group, 1)
	f.expect("cat host/*", "new\nold\ntheirs")
	f.replace("host/b", "new\n")
	f.expect("grep -rh theirs kept", "theirs")
}

func TestAGroupThatIsGivenUpLeavesSingleWritesTheirJournalAndBackup(t *testing.T) {
	f, group := stageGroup(t)
	group.Close()
	f.expect("cat host/*; find . "+f.Journal.Dir+" -name '.hpt-*'", "old\nold")
	f.replace("host/a", "new\n")
	f.expect("find kept -type f | xargs cat", "old")
	f.undoesAll()
	f.expect("cat host/*", "old\nold")
}

func TestAGroupRefusesWhatWouldChangeTheHostAtOnce(t *testing.T) {
	f, group := stageGroup(t)
	f.fails(f.JournalMissing(f.dir+"/host/folder"), errNeedsOwnWrite.Error())
	f.fails(f.Replace(f.dir+"/host/a", strings.NewReader("twice\n"), newFile), errBeingWritten.Error())

	f.must(os.WriteFile(f.dir+"/host/huge", nil, 0o644))
	f.must(os.Truncate(f.dir+"/host/huge", maxBackupSize+1))
	options := newFile
	options.NoRollback = true
	f.fails(f.Replace(f.dir+"/host/huge", strings.NewReader(""), options), "cannot back up")
	f.commit(group, 3)
	f.expect("cat host/a; ls -A host | xargs", "new\na b c huge")
}
