package fleet

import "testing"

func TestTheNextCommandFindsTheCachedReports(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	first := &reportReader{url: "file:///reports"}
	save := first.useCache()
	first.known, first.fetched = map[string]storedReport{"hosts/web1.json": {}}, 1
	save()

	next := &reportReader{url: first.url}
	next.useCache()
	if _, ok := next.known["hosts/web1.json"]; !ok {
		t.Errorf("the cache holds %v", next.known)
	}
}
