package pkg

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
)

func (a apt) offers(ctx context.Context, packages []*Package) (map[string]offer, error) {
	var names []string
	for _, p := range packages {
		names = append(names, p.name())
	}
	policies, err := a.policies(ctx, nil, names)
	offers := map[string]offer{}
	for name, p := range policies {
		o := offer{versions: p.versions, exact: func(version string) string { return name + "=" + version }}
		if p.candidate != "" {
			o.best = o.exact(p.candidate)
		} else if len(p.versions) == 0 {
			o.best = name // virtual: apt takes its only provider, or lists them
		}
		offers[name] = o
	}
	return offers, err
}

func (a apt) upgrades(ctx context.Context, installed *inventory) (string, error) {
	names := slices.DeleteFunc(installed.names(), func(name string) bool { return !installed.find(name).present() })
	policies, err := a.policies(ctx, writingNothing(), names)
	// apt lists a phased version as the candidate on every host, and installs it on
	// request. Only an upgrade of the whole host shows whether it is this host's turn.
	due := sync.OnceValue(func() []string {
		// On a host that apt cannot upgrade, phased versions wait.
		output, _ := a.readOutput(ctx, nil, aptGet(append(writingNothing(), "--simulate", "--allow-downgrades", "dist-upgrade")...)...)
		return simulated(output, "Inst")
	})
	var lines strings.Builder
	for _, name := range names {
		p := policies[name]
		if p.candidate != "" && p.candidate != installed.find(name).version && (!p.phased || slices.Contains(due(), name)) {
			lines.WriteString(name + " " + p.candidate + "\n")
		}
	}
	return lines.String(), cmp.Or(err, context.Cause(ctx))
}

// A policy is apt's view of one name, with the host's pins taken into account.
type policy struct {
	candidate string
	// phased says that the candidate is meant for only a share of all hosts so far.
	phased bool
	// security says that a security suite has a version above the installed one. The
	// candidate may be newer still, and come from another suite.
	security bool
	versions []string
}

func (a apt) policies(ctx context.Context, options, names []string) (map[string]policy, error) {
	output, err := a.readOutput(ctx, nil, slices.Concat([]string{"apt-cache", "-o", noPatterns, "-o", noStatusCache}, options, []string{"policy", "--"}, names)...)
	return parsePolicies(output), err
}

// parsePolicies reads what "apt-cache policy" prints. Under each version are the
// places that have it. dpkg's status is one, even for a removed package, but
// nothing can be installed from there.
func parsePolicies(output string) map[string]policy {
	policies := map[string]policy{}
	var name, unplaced string
	var aboveInstalled bool
	for line := range strings.Lines(output) {
		p := policies[name]
		line, _, phased := strings.Cut(line, " (phased ")
		aboveInstalled = aboveInstalled && !strings.HasPrefix(line, " ***")
		fields := strings.Fields(strings.Replace(line, "***", "", 1))
		p.security = p.security || aboveInstalled && len(fields) > 2 && strings.Contains(fields[2], "-security")
		switch {
		case len(fields) == 1 && line[0] != ' ':
			name, p, unplaced, aboveInstalled = withoutNativeArch(strings.TrimSuffix(fields[0], ":")), policy{}, "", true
		case len(fields) < 2:
		case fields[0] == "Candidate:" && fields[1] != "(none)":
			p.candidate = fields[1]
		case len(fields) == 2 && only(fields[1], "-"+numerals) && only(fields[0][:1], numerals):
			unplaced = fields[0]
			p.phased = p.phased || phased && unplaced == p.candidate
		case unplaced != "" && fields[1] != dpkgStatus:
			p.versions, unplaced = append(p.versions, unplaced), ""
		}
		policies[name] = p
	}
	return policies
}
