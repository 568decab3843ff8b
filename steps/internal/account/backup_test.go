package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestFilesThatTheAgentDidNotWriteAreBackedUp(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.FS.BackupDir = "/backups"
	cloud := newKey(h, "cloud")
	newKey(h, "ours")
	h.Sh(`useradd -m ada; install -d -o ada -m 700 ~ada/.ssh; cp cloud.pub ~ada/.ssh/authorized_keys; cp cloud ~ada/.ssh/id_ed25519
		cp cloud.pub ~ada/.ssh/id_ed25519.pub; echo second >~ada/.ssh/authorized_keys2; chown -R ada ~ada/.ssh`)

	u := &User{Name: "ada", AuthorizedKeys: []string{}, SSHPublicKey: inRepo("ours.pub"), SSHPrivateKey: inRepo("ours")}
	converge(t, h, u)
	h.Expect("cd /backups/home/ada/.ssh; cat authorized_keys/* id_ed25519.pub/*", cloud+"\n"+cloud)
	h.Expect("cmp cloud /backups/home/ada/.ssh/id_ed25519/*; stat -c '%U %a' /backups/home/ada/.ssh/id_ed25519/*", "root 600")

	h.Sh(`echo by hand >>~ada/.ssh/authorized_keys; mkdir -p /var/spool/cron/crontabs; cd /var/spool/cron/crontabs; echo new >ada; echo old >.ada.removed`)
	u.Absent = true
	converge(t, h, u)
	h.Expect("cd /backups/home/ada/.ssh; grep -h 'by hand' authorized_keys/*; cat authorized_keys2/* /backups/var/spool/cron/crontabs/.ada.removed/*", "by hand\nsecond\nold")

	h.Sh("groupadd ops; echo '%ops ALL=(ALL) /bin/true' >/etc/sudoers.d/hpt-group-ops")
	h.Converge(&Group{Name: "ops", PasswordlessSudo: new(true)}, "update; passwordless_sudo edited>true")
	h.Expect("cat /backups/etc/sudoers.d/hpt-group-ops/*", "%ops ALL=(ALL) /bin/true")
}

func TestAKeyIsRevokedEvenIfNoBackupCanBeMade(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.FS.BackupDir = "/backups"
	key := newKey(h, "k")
	converge(t, h, &User{Name: "ada", AuthorizedKeys: []string{key}})
	h.Sh("su ada -c 'truncate -s 1G ~/.ssh/authorized_keys'")
	converge(t, h, &User{Name: "ada", AuthorizedKeys: []string{}})
	h.Warned("it is kept as /home/ada/.ssh/")
	h.Expect(loginAsAda, "refused", "k", "no")
	h.Expect("find /home/ada -size +100M -exec head -n 1 {} +", key)
}
