package gitrepo

import "testing"

func TestTheTreeOfOneFolderHasItsCommitsCaption(t *testing.T) {
	repo, dir := oneCommit(t), t.TempDir()
	commit := repo.Commit(map[string]string{"site/f": "x"})
	tree, err := Mirror{Cache: Cache{Dir: dir, Folder: "site"}, Remote: Remote{URL: parse(t, repo.Bare)}}.Export(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	cache := Cache{Dir: dir}
	for _, from := range []string{"the mirror", "beside the tree"} {
		if caption, _ := cache.Caption(commit, true); caption.Subject != "Change something" {
			t.Errorf("from %s, the caption is %+v", from, caption)
		}
		cache.DropMirrors()
	}
}
