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
	f.expect(`cat "kept$PWD"/f/*; find kept -type f -printf '%m\n'; stat -c %a kept`, "old\n600\n700")
}

func TestOldBackupsMakeWay(t *testing.T) {
	f := newFixture(t, `echo new >f; mkdir -p "kept$PWD/f" kept/stale kept/large kept/recent`)
	f.BackupDir = f.dir + "/kept"
	for i := range maxBackupsPerPath {
		f.expect(fmt.Sprintf(`echo %d >"kept$PWD/f/%s"`, i, ago(time.Duration(20-i)*time.Hour)), "")
	}
	f.expect(fmt.Sprintf("touch kept/stale/%s kept/recent/%s; truncate -s 256M kept/large/%s", ago(maxBackupAge+time.Hour), ago(30*time.Hour), ago(40*time.Hour)), "")
	f.must(f.Backup(f.dir + "/f"))
	f.expect(`cat "kept$PWD"/f/* | xargs; ls kept | grep -E 'stale|large|recent'`, "1 2 3 4 5 6 7 8 9 new\nrecent")
}

func TestARunNeverDropsItsOwnBackups(t *testing.T) {
	f := newFixture(t, "echo a >a; echo b >b")
	f.BackupDir = f.dir + "/kept"
	f.must(f.Backup(f.dir + "/a"))
	f.backups.count = maxBackups
	f.fails(f.Backup(f.dir+"/b"), "reached the limit")
	f.expect("find kept -type f -exec cat {} +", "a")
}
