package archive

import (
	"io/fs"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// withLosses adds to diffs what unpacking again would delete for good. Only a
// new version is reason enough for that, and a new owner is not.
func withLosses(host *step.Host, diffs []step.Diff, have, want origin) ([]step.Diff, error) {
	lost, err := losses(host, want.Dest)
	switch {
	case err != nil || lost.count == 0:
		return diffs, err
	case have.SHA256 == want.SHA256 && have.Strip == want.Strip:
		return nil, &keptError{
			want.Dest, "a new user or group means unpacking again, which would delete " + lost.String() + ", added or changed since",
			"move that away, or change the owner together with the next version",
		}
	}
	return append(diffs, step.Diff{Field: "added or changed", From: lost.String(), To: "deleted"}), nil
}

// losses counts the files and links that neither the archive nor another step
// accounts for.
func losses(host *step.Host, dest string) (tally, error) {
	stamps := map[string]bool{}
	if _, err := readMarker(host, dest, stamps); err != nil {
		return tally{}, err
	}
	declared := map[string]bool{path.Join(dest, markerName): true}
	for _, thing := range host.Declared() {
		if thing.Type == step.PathThing {
			declared[thing.Name] = true
		}
	}
	var lost tally
	err := walk(host, dest, ".", func(name string, info hostfs.Info) error {
		if info.Type != fs.ModeDir && !declared[path.Join(dest, name)] && !stamps[stamp(name, info.Type, info.Size, info.Modified)] {
			lost.add(name)
		}
		return nil
	})
	return lost, err
}
