package statcache

import (
	"reflect"
	"testing"
)

func FuzzDecode(f *testing.F) {
	cache := &Cache{began: moment{system: "boot", uptime: 1, clock: 2}, sheets: map[string]*Sheet{}}
	version := Version{Device: 1, Inode: 2, Size: 3, Modified: -4, Changed: 5}
	cache.Sheet("tree").Put("a/\xff", version, "value")
	cache.Sheet("tree").Conclude("clean", []string{"a/\xff"}, []Version{version})
	whole := string(cache.Encode())
	if decoded := Decode(whole); !reflect.DeepEqual(decoded, cache) {
		f.Fatalf("got %+v, want %+v", decoded, cache)
	}
	for size := range len(whole) + 1 {
		f.Add(whole[:size])
	}
	f.Fuzz(func(t *testing.T, data string) {
		if decoded := Decode(data); decoded != nil && len(decoded.Encode()) > len(data) {
			t.Error("it holds more than it was given")
		}
	})
}
