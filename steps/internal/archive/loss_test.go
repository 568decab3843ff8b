package archive

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestNewOwnerAloneDeletesNothing(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	h.Sh(release + "tar -cf src app")
	h.Converge(a, "create; sha256 >"+digest(h))
	h.Declared = func() []step.Thing {
		return []step.Thing{{Type: step.PathThing, Name: a.Dest + "/conf"}, {Type: step.PathThing, Name: a.Dest + "/data"}}
	}
	h.Sh("cd out/app; mkdir data; touch conf data/a data/b")
	a.User = h.Sh("id -u")
	h.Fails(a, `would delete "data/a" and 1 more`)
	h.Sh("rm out/app/data/a out/app/data/b")
	h.Converge(a, "update; user >"+a.User)
}
