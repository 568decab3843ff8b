package hostfs

import "testing"

func TestNoLinkIsFollowedInsideAFence(t *testing.T) {
	f := newFixture(t, "mkdir in out; touch out/f; ln -s ../out in/link")
	f.fails(f.WithoutLinks(f.dir+"/in", func() error { return f.Remove(f.dir + "/in/link/f") }), "not followed")
	f.expect("ls out", "f")
	f.must(f.Remove(f.dir + "/in/link/f"))
	f.expect("ls out", "")
}
