// Package steps lists the kinds of step. The kinds themselves are internal:
// users reach them through configs, not through Go.
package steps

import (
	"os"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/account"
	"github.com/hpt-agent/hpt-agent/steps/internal/archive"
	"github.com/hpt-agent/hpt-agent/steps/internal/check"
	"github.com/hpt-agent/hpt-agent/steps/internal/clone"
	"github.com/hpt-agent/hpt-agent/steps/internal/exec"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
	"github.com/hpt-agent/hpt-agent/steps/internal/firewall"
	"github.com/hpt-agent/hpt-agent/steps/internal/job"
	"github.com/hpt-agent/hpt-agent/steps/internal/kmod"
	"github.com/hpt-agent/hpt-agent/steps/internal/mount"
	"github.com/hpt-agent/hpt-agent/steps/internal/node"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/network"
	"github.com/hpt-agent/hpt-agent/steps/internal/pkg"
	"github.com/hpt-agent/hpt-agent/steps/internal/reboot"
	"github.com/hpt-agent/hpt-agent/steps/internal/scripted"
	"github.com/hpt-agent/hpt-agent/steps/internal/service"
	"github.com/hpt-agent/hpt-agent/steps/internal/setting"
	"github.com/hpt-agent/hpt-agent/steps/internal/sysctl"
	"github.com/hpt-agent/hpt-agent/steps/internal/system"
	"github.com/hpt-agent/hpt-agent/steps/internal/unit"
	"github.com/hpt-agent/hpt-agent/steps/library"
)

// Kinds returns every kind, in the order of the reference.
func Kinds() []*step.Kind {
	return []*step.Kind{
		pkg.RepositoryKind(),
		pkg.Kind(),
		account.GroupKind(),
		account.UserKind(),
		file.Kind(),
		file.DirectoryKind(),
		archive.Kind(),
		file.SymlinkKind(),
		file.LineKind(),
		file.BlockKind(),
		setting.Kind(),
		system.Kind(),
		kmod.Kind(),
		sysctl.Kind(),
		mount.Kind(),
		firewall.Kind(),
		clone.Kind(),
		exec.Kind(),
		unit.Kind(),
		service.Kind(),
		job.TimerKind(),
		job.CronKind(),
		reboot.Kind(),
		check.Kind(),
		node.ImageKind(),
		node.KernelKind(),
		network.Kind(),
		node.Kind(),
		node.RouterKind(),
		node.FirewallKind(),
		node.SSHAccessKind(),
		scripted.Kind(library.Files),
	}
}

// ServeChild must be the first call of a program that runs steps. Some work is
// done by a copy of the program with another user's rights, or inside a
// container: in such a copy, ServeChild does that work and never returns.
func ServeChild() {
	node.ServeChild(os.Args)
	if handled, status := clone.Child(os.Args[1:]); handled {
		os.Exit(status)
	}
}
