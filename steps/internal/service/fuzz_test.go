package service

import (
	"path"
	"testing"
)

func FuzzUnitName(f *testing.F) {
	for _, seed := range []string{"nginx", `a\x2db@c.timer`, "getty@", "../a", ".service"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if nameProblem(name) != "" {
			return
		}
		unit := withSuffix(name)
		if file := path.Join("/etc/systemd/system", unit); withSuffix(unit) != unit || !definesUnit(file, unit) || !definesUnit(file+".d/a.conf", unit) {
			t.Fatalf("%s does not define %s", file, unit)
		}
	})
}
