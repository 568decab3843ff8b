package node

import (
	"maps"
	"strconv"
	"testing"
)

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"512", "2 GiB", "64t", "65T", "1K", "0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := parseSize(text)
		if err != nil || text == "" {
			return
		}
		if again, err := parseSize(strconv.FormatInt(size>>20, 10)); err != nil || again != size {
			t.Fatalf("%d bytes are no whole number of MiB within the limit: %v", size, err)
		}
	})
}

func FuzzFingerprint(f *testing.F) {
	f.Add("env=ab image=cd=  port")
	f.Fuzz(func(t *testing.T, text string) {
		s := parseFingerprint(text)
		if again := parseFingerprint(s.String()); !maps.Equal(again, s) {
			t.Fatalf("%v reads as %v", s, again)
		}
	})
}
