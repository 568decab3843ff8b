package pkg

import (
	"context"
	"io"
	"slices"
	"strings"
)

const (
	noPatterns = "APT::Cmd::Pattern-Only=true"
	// apt trusts that cache while dpkg's status keeps its size and its second.
	noStatusCache = "Dir::Cache::pkgcache="
)

// apt is the manager of the Debian family.
type apt struct{ *system }

func (apt) fileSuffix() string { return ".deb" }

func (a apt) sourceFiles() []string {
	lists := glob("/etc/apt/sources.list", "/etc/apt/sources.list.d/*")
	return slices.Concat(lists, a.namedIn(lists, "signed-by"),
		glob("/etc/apt/trusted.gpg", "/etc/apt/trusted.gpg.d/*", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d/*", "/var/lib/dpkg/arch"))
}

// indexFiles leaves out the big lists of a repository that has a Release file,
// which holds their digests. The machine's id decides when a phased update reaches it.
func (apt) indexFiles() []string {
	releases := glob("/var/lib/apt/lists/*Release")
	bare := slices.DeleteFunc(glob("/var/lib/apt/lists/*_Packages*"), func(list string) bool {
		return slices.ContainsFunc(releases, func(release string) bool {
			return strings.HasPrefix(list, release[:strings.LastIndexByte(release, '_')+1])
		})
	})
	return slices.Concat(releases, bare, glob("/etc/machine-id", "/etc/apt/preferences", "/etc/apt/preferences.d/*", "/etc/apt/apt.conf", "/etc/apt/apt.conf.d/*"))
}

func (a apt) lockHolder() (int, string) {
	return a.recordLockHolder("/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock", "/var/cache/apt/archives/lock", "/var/lib/apt/lists/lock")
}

// aptGet sets all that the host's own configuration could make dangerous.
func aptGet(args ...string) []string {
	return append([]string{
		"apt-get", "-q", "-y", "-o", noPatterns, "-o", noStatusCache,
		"-o", "APT::Get::AutomaticRemove=false", "-o", "APT::Get::Purge=false",
		"-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold",
		// On a terminal of its own, dpkg would leave our process group.
		"-o", "Dpkg::Use-Pty=false",
	}, args...)
}

// writingNothing keeps apt from saving its caches and logs.
func writingNothing() []string {
	return []string{"-o", "Dir::Cache::srcpkgcache=", "-o", "Dir::Log::Planner="}
}

func (a apt) refresh(ctx context.Context) error {
	return a.runLocked(ctx, aptGet("-o", "APT::Update::Error-Mode=any", "update")...)
}

func (a apt) identify(ctx context.Context, file io.Reader) (string, error) {
	return a.readOutput(ctx, file, "dpkg-deb", "--show", "--showformat=${Package} ${Architecture} ${Version}", "-")
}

func (a apt) commit(ctx context.Context, tx transaction) error {
	specs := slices.Clone(tx.install)
	for _, name := range tx.remove {
		specs = append(specs, name+"-")
	}
	others, err := a.alsoRemoved(ctx, nil, specs, tx.remove)
	if err != nil {
		return notBegun(err)
	} else if len(others) > 0 {
		return refuseRemoval(others)
	}
	args := []string{"--allow-downgrades", "install", "--"}
	if tx.again {
		args = append([]string{"--reinstall"}, args...)
	}
	if tx.upgrade {
		args = append([]string{"-o", "APT::Get::Mark-Auto=true"}, args...)
	}
	if len(tx.remove) == 0 {
		args = append([]string{"--no-remove"}, args...)
	}
	return a.runLogged(ctx, aptGet(append(args, specs...)...)...)
}

// dependents keeps apt from saving a dependent by installing an alternative,
// such as another mail server: with no sources, it knows of none.
func (a apt) dependents(ctx context.Context, names []string) ([]string, error) {
	var specs []string
	for _, name := range names {
		specs = append(specs, name+"-")
	}
	options := append(writingNothing(), "-o", "Dir::Etc::SourceList=/dev/null", "-o", "Dir::Etc::SourceParts=/dev/null", "-o", "APT::Default-Release=")
	return a.alsoRemoved(ctx, options, specs, names)
}

// alsoRemoved simulates a transaction, and returns what it removes unasked. The
// simulation may remove anything, so that the refusal can give names.
func (a apt) alsoRemoved(ctx context.Context, options, specs, asked []string) ([]string, error) {
	simulate := []string{"--simulate", "--allow-downgrades", "--allow-remove-essential", "--allow-change-held-packages", "install", "--"}
	output, err := a.readOutput(ctx, nil, aptGet(slices.Concat(options, simulate, specs)...)...)
	return slices.DeleteFunc(simulated(output, "Remv"), func(name string) bool { return slices.Contains(asked, name) }), err
}

// simulated returns the packages to which a simulation does action: Inst or Remv.
func simulated(output, action string) []string {
	var names []string
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == action {
			names = append(names, withoutNativeArch(fields[1]))
		}
	}
	return names
}
