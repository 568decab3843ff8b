package kvalue

import "testing"

func TestValuesAreComparedAsTheKernelReadsThem(t *testing.T) {
	for _, c := range []struct {
		live, written string
		same          bool
	}{
		{"4096\t87380\t6291456", "4096  87380 6291456", true},
		{"4\t4\t1\t7", "4 4", true},
		{"1027", "0x403", true},
		{"8080-8082,9000", "9000, 8082,8080-8081", true},
		{"", "", true},
		{"4\t4\t1\t7", "4 5", false},
		{"1", "1 2", false},
		{"1", "", false},
		{"10", "010", false},
		{"reno cubic", "reno", false},
		{"8080-8082", "8080,8082", false},
		{"a-b", "c-d", false},
	} {
		if got := Same(c.live, c.written); got != c.same {
			t.Errorf("%q and %q are the same: %t", c.live, c.written, got)
		}
	}
}
