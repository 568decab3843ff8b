package hostfs

import "testing"

func TestBothWaysOfFindingAMountAgree(t *testing.T) {
	f := newFixture(t, "ln -s /proc link")
	for name, want := range map[string]bool{"/proc": true, f.dir: false, f.dir + "/link": false} {
		e, err := f.locate(name)
		f.must(err)
		for _, ask := range []func() (bool, error){e.isMount, e.isMountByID} {
			if got, err := ask(); err != nil || got != want {
				t.Errorf("%s: got %t and %v, want %t", name, got, err, want)
			}
		}
	}
}
