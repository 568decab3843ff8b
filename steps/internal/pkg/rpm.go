package pkg

import (
	"context"
	"io"
	"slices"
	"strings"
)

const (
	inventoryNote = "rpm"
	rpmIdentity   = "%{NAME} %{ARCH} %{EPOCHNUM}:%{VERSION}-%{RELEASE}"
)

// inventory asks rpm only when its database has changed.
func (d dnf) inventory(ctx context.Context) (*inventory, error) {
	key := d.databaseDigest()
	lines, err := d.cached(inventoryNote, key, func() (string, error) {
		output, err := d.readOutput(ctx, nil, "rpm", "--query", "--all", "--queryformat", rpmIdentity+`[ %{PROVIDENAME}]\n`)
		return withUsableProvides(output), err
	})
	if err != nil {
		return nil, err
	}
	all := parseRPMList(lines)
	all.markDuplicates(d.memo.Get(outgoingNote))
	if key != "" {
		all.digest = func() string { return key }
	}
	return all, nil
}

// parseRPMList reads lines of name, architecture, version and provided names.
func parseRPMList(lines string) *inventory {
	all := newInventory(strings.Count(lines, "\n"))
	for line := range strings.Lines(lines) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		name := qualify(fields[0], fields[1])
		all.entries[name] = append(all.entries[name], entry{version: strings.TrimPrefix(fields[2], "0:"), arch: fields[1]})
		slices.SortFunc(all.entries[name], func(a, b entry) int { return compareRPM(a.version, b.version) })
		for _, virtual := range fields[3:] {
			all.provide(qualify(virtual, fields[1]), name)
		}
	}
	return all
}

// withUsableProvides drops the many names, such as libraries', that no step
// could ask for.
func withUsableProvides(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) >= 3 {
			usable := slices.DeleteFunc(fields[3:], func(name string) bool { return name == fields[0] || !validName(name) })
			kept.WriteString(strings.Join(fields[:3+len(usable)], " ") + "\n")
		}
	}
	return kept.String()
}

func (d dnf) identify(ctx context.Context, file io.Reader) (string, error) {
	// Without --nomanifest, rpm reads a text file as a list of packages to fetch.
	return d.readOutput(ctx, file, "rpm", "--query", "--nomanifest", "--nosignature", "--queryformat", rpmIdentity, "--package", "/dev/stdin")
}

func (d dnf) dependents(ctx context.Context, names []string) ([]string, error) {
	all, err := d.installed(ctx)
	if err != nil {
		return nil, err
	}
	return d.requiredBy(ctx, all.rpmSpecs(names))
}

// requiredBy returns the names of the packages that need those which specs select.
func (d dnf) requiredBy(ctx context.Context, specs []string) ([]string, error) {
	_, err := d.readOutput(ctx, nil, append([]string{"rpm", "--erase", "--test", "--"}, specs...)...)
	const marker = " is needed by (installed) "
	if !printed(err, marker) {
		return nil, err
	}
	var others []string
	for line := range strings.Lines(outputOf(err)) {
		if _, full, found := strings.Cut(line, marker); found {
			versioned, _ := splitRelease(full)
			name, _ := splitRelease(versioned)
			others = append(others, name)
		}
	}
	slices.Sort(others)
	return slices.Compact(others), nil
}

// rpmSpecs spells out every installed version of names, so that neither another
// architecture nor a provider is taken for them.
func (i *inventory) rpmSpecs(names []string) []string {
	var specs []string
	for _, name := range names {
		for _, e := range i.entries[name] {
			specs = append(specs, rpmSpec(name, e.version, e.arch))
		}
	}
	return specs
}

// rpmSpec selects exactly one package.
func rpmSpec(name, version, arch string) string {
	name, _, _ = strings.Cut(name, ":")
	return name + "-" + version + "." + arch
}
