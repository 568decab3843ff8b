package hostfs

import (
	"fmt"
	"testing"
	"time"
)

func ago(d time.Duration) string { return time.Now().UTC().Add(-d).Format(backupName) }

func TestBackupIsAPrivateCopyUnderItsPath(t *testing.T) {
	f := newFixture(t, "echo old >f; ln -s f link; truncate -s 65M huge")
	f.must(f.Backup(f.dir + "/f"))
	f.expect("ls", "f\nhuge\nlink")
	f.BackupDir = f.dir + "/kept"
	for _, name := range []string{"f", "link", "none"} {
		f.must(f.Backup(f.dir + "/" + name))
	}
	f.fails(f.Backup(f.dir+"/huge"), "larger than 64 MiB")
	f.expect(`cat "kept$PWD"/f/* "kept$PWD"/link/*.link; echo; find kept -type f -printf '%m\n'; stat -c %a kept`, "old\nf\n600\n600\n700")
}

// plant leaves a backup as an earlier run would have, with nothing but its name to go by.
func (f fixture) plant(name, text string, age time.Duration) {
	f.t.Helper()
	f.expect(fmt.Sprintf(`mkdir -p "kept$PWD/%[1]s"; echo %s >"kept$PWD/%[1]s/%[3]s"`, name, text, ago(age)), "")
}

func TestOldBackupsMakeWayButNotOriginals(t *testing.T) {
	f := newManaged(t, `echo new >f`)
	f.plant("f", "original", 3*maxBackupAge)
	for i := range maxBackupsPerPath {
		f.plant("f", fmt.Sprint(i), time.Duration(20-i)*time.Hour)
	}
	f.plant("other", "original", 50*time.Hour)
	f.plant("other", "recent", 30*time.Hour)
	f.expect(`truncate -s 256M "kept$PWD"/other/`+ago(40*time.Hour), "")
	f.must(f.Backup(f.dir + "/f"))
	f.expect(`cat "kept$PWD"/f/* | xargs; cat "kept$PWD"/other/* | xargs`, "original 1 2 3 4 5 6 7 8 9 new\noriginal recent")
}

func TestBackupsExpireWhenNoneIsAdded(t *testing.T) {
	f := newManaged(t, ":")
	f.replace("made", "1")
	f.must(f.Delete(f.dir+"/made", ChangeOptions{}))
	f.expect(`cd "kept$PWD/made"; mv * `+ago(maxBackupAge+time.Hour), "")
	f.plant("found", "original", 3*maxBackupAge)
	f.plant("found", "stale", maxBackupAge+time.Hour)
	f.plant("found", "recent", maxBackupAge-time.Hour)
	f.nextRun().EndRun()
	f.expect(`ls written; cd "kept$PWD"; ls; cat found/*`, "found\noriginal\nrecent")
}

func TestManyBackupsAreListedOnlyHourly(t *testing.T) {
	f := newManaged(t, fmt.Sprintf(`for n in $(seq %d); do mkdir -p kept/$n; touch kept/$n/%s; done`, manyBackups, ago(time.Hour)))
	f.EndRun()
	f.plant("f", "original", 3*maxBackupAge)
	f.plant("f", "stale", 2*maxBackupAge)
	f.nextRun().EndRun()
	f.expect(`cat "kept$PWD"/f/*; touch -d '2 hours ago' kept/`+expiryStamp, "original\nstale")
	f.nextRun().EndRun()
	f.expect(`cat "kept$PWD"/f/*`, "original")
}

func TestAClockThatWasSetBackDisplacesNoOriginal(t *testing.T) {
	f := newManaged(t, "echo later >f")
	f.plant("f", "original", -24*time.Hour)
	f.must(f.Backup(f.dir + "/f"))
	f.expect(`cat "kept$PWD"/f/*`, "original\nlater")
}

func TestARunBacksUpEachContentOfOthersOnce(t *testing.T) {
	f := newManaged(t, "echo original >f")
	f.must(f.Backup(f.dir + "/f"))
	for i := range 12 {
		f.must(f.Edit(f.dir+"/f", fmt.Appendln(nil, i), ChangeOptions{}))
	}
	f.expect(`cat "kept$PWD"/f/*; echo theirs >f`, "original")
	f.replace("f", "ours")
	f.expect(`cat "kept$PWD"/f/*`, "original\ntheirs")
}

func TestARunNeverDropsItsOwnBackups(t *testing.T) {
	f := newManaged(t, "echo a >a; echo b >b")
	f.must(f.Backup(f.dir + "/a"))
	f.backups.originals.count = maxBackups
	f.fails(f.Backup(f.dir+"/b"), "reached their limit")
	f.expect("find kept -type f -exec cat {} +", "a")
}

func TestTheAgentsVersionsPushOutNothingThatAPersonWrote(t *testing.T) {
	f := newManaged(t, "echo original >lines")
	for _, name := range []string{"edited", "pruned"} {
		f.replace(name, "first")
	}
	f.must(f.Edit(f.dir+"/lines", []byte("first"), ChangeOptions{}))
	f.must(f.Delete(f.dir+"/pruned", ChangeOptions{}))
	f.expect("echo mine | tee edited pruned >lines", "")
	for i := range maxBackupsPerPath + 3 {
		f = f.nextRun()
		f.replace("edited", fmt.Sprint(i))
		f.replace("pruned", fmt.Sprint(i))
		f.must(f.Edit(f.dir+"/lines", fmt.Append(nil, i), ChangeOptions{}))
	}
	f.expect(`cd "kept$PWD"; grep -rl mine . | cut -d/ -f2 | sort | xargs; ls */*.agent | wc -l`, "edited lines pruned\n30")
}

func TestTheAgentsVersionsMakeWayFirstWhenBackupsAreFull(t *testing.T) {
	f := newManaged(t, ":")
	f.replace("ours", "1")
	f.replace("edited", "1")
	f.plant("other", "original", 50*time.Hour)
	f.expect(`cd "kept$PWD/other"; truncate -s 256M `+ago(40*time.Hour), "")
	f = f.nextRun()
	f.replace("ours", "2")
	f.expect(`cat ours; echo; echo mine >edited; cd "kept$PWD"; ls; ls other | wc -l`, "2\nother\n2")
	f.expect(`cd "kept$PWD/other"; truncate -s 1M $(ls | tail -1); truncate -s 255M `+ago(time.Hour)+ownSuffix, "")
	f.nextRun().replace("edited", "2")
	f.expect(`cd "kept$PWD"; cat edited/*; ls other | wc -l; find . -name '*.agent'`, "mine\n2")
}
