package firecracker

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firecrackertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func newDiskRig(t *testing.T) *rig {
	r := newRig(t, steptest.NewHost(t), firecrackertest.Install(t, ""))
	r.useSmallImage()
	return r
}

// holds checks a file of the node's disk. Its description is "MODE UID GID".
func (r *rig) holds(name, description, text string) {
	r.t.Helper()
	r.Expect(`debugfs -R "stat \"$2\"" "$1" 2>/dev/null | awk '/^Inode:/ { mode = $6 } /^User:/ { print mode, $2, $4 }'`, description, r.path(diskFile), name)
	if text != "" {
		r.Expect(`debugfs -R "cat \"$2\"" "$1" 2>/dev/null`, strings.TrimSpace(text), r.path(diskFile), name)
	}
}

func TestDiskIsAPrivateCopyWithTheKeysInIt(t *testing.T) {
	r := newDiskRig(t)
	base := r.Sh("sha256sum base.ext4")
	r.spec.Image.Size, r.spec.Login.User, r.spec.Env = 256<<20, "app", map[string]string{"A": "b c"}
	r.create()
	keys, err := sshguest.LoadKeys(r.path(""))
	r.must(err)
	r.holds(hostKeyPath, "0600 0 0", string(keys.Host.Private))
	r.holds("/srv/app/.ssh/authorized_keys", "0600 1000 100", "theirs\n"+keys.Agent.Public())
	r.holds("/etc/hostname", "0644 0 0", "vm")
	r.holds("/etc/profile.d/hpt-agent.sh", "0640 0 100", "export A='b c'")
	r.Expect("sha256sum base.ext4", base)
	r.Expect(`e2fsck -fn "$1" >log 2>&1; dumpe2fs -h "$1" 2>log | awk '/^Block count/ { n = $3 } /^Block size/ { print n * $3 / 1048576 }'`, "256", r.path(diskFile))
	r.Expect(`[ "$(du -m "$1" | cut -f1)" -lt 64 ] && echo sparse`, "sparse", r.path(diskFile))

	// The disk is kept, even if the agent is killed just after the node has gone.
	r.must(r.d.Destroy(r.ctx, r.node()))
	r.spec.Image.Size, r.spec.Login.User = 1<<20, "new"
	r.create()
	r.holds("/var/new home", "0700 7 8", "")
	r.holds("/var", "0755 0 0", "")
	r.Expect(`e2fsck -fn "$1" >log 2>&1; stat -c %s "$1"`, "8388608", r.path(diskFile))
	r.Sh(`mv "$1" "$2"`, r.path(""), filepath.Join(r.d.Dir, removedDir))
	r.must(r.d.Preflight(r.ctx, r.spec))
	r.must(r.d.Sweep(r.ctx))
	r.Expect(`cd "$1"; find . -type f -printf '%h %s\n' | sort`, "./kept 268435456\n./kept 8388608", r.d.Dir)
}

func TestWhatCannotRunIsRefusedWhileTheOldNodeStays(t *testing.T) {
	r := newDiskRig(t)
	r.create()
	old, good, driven := r.node(), r.spec, *r.d
	variant := func(script string) {
		r.Sh("cp base.ext4 variant; " + script)
		r.spec.Image.Path = filepath.Join(r.Repo, "variant")
	}
	for want, spoil := range map[string]func(){
		"no KVM device at":                   func() { r.d.kvm = filepath.Join(r.Repo, "kernel") },
		"/none/firecracker is not installed": func() { r.d.Substrate.Binary = "/none/firecracker" },
		"set allow_direct":                   func() { r.d.Substrate.Jailer = "/none/jailer" },
		`wants "firecracker" in`:             func() { r.d.Substrate.Binary = r.d.Substrate.Jailer },
		"at most 32":                         func() { r.spec.VCPUs = 33 },
		"kernel for mips":                    func() { r.spec.Firecracker.Kernel.Architecture = "mips" },
		"cannot copy the kernel":             func() { r.spec.Firecracker.Kernel.Path += "s" },
		"no /bin/app to start":               func() { r.spec.Firecracker.ChainInit = "/bin/app" },
		"no user nobody":                     func() { r.spec.Login.User = "nobody" },
		"it is not ext2":                     func() { variant("gzip <base.ext4 >variant") },
		"e2fsck failed":                      func() { variant("truncate -s 4M variant") },
		"raise its size": func() {
			variant("yes | head -c 9M >big; debugfs -w -R 'write big big' variant; e2fsck -fy variant || :")
		},
		"holds a quote": func() {
			variant(`echo 'root:x:0:0::/a"b:' >odd; printf 'cd etc\nrm passwd\nwrite odd passwd\n' | debugfs -w -f - variant`)
		},
	} {
		r.spec, *r.d = good, driven
		spoil()
		r.fails(r.d.Preflight(r.ctx, r.spec), want)
		r.Expect(`ls -A "$1"`, "", filepath.Join(r.d.Dir, stagedDir))
	}
	r.spec, *r.d = good, driven
	r.Proc.Env = []string{"PATH=/none"}
	err := r.d.Preflight(r.ctx, r.spec)
	if r.fails(err, "debugfs is not installed; install e2fsprogs"); !errors.Is(err, step.ErrMissing) {
		t.Error("a step that installs it could not cure this")
	}
	_, err = r.d.Create(r.ctx, r.spec)
	r.fails(err, "is in the way")
	if now := r.node(); now == nil || now.ID != old.ID {
		t.Fatalf("found %+v, want the old node", now)
	}

	r.must(os.WriteFile(r.path(recordFile), []byte("{"), 0o600))
	_, err = r.d.Inspect(r.ctx, address)
	r.fails(err, "machine.json")
	_, err = r.open(driver.Options{}).Find(r.ctx, "any")
	r.fails(err, "keeps no list")
}
