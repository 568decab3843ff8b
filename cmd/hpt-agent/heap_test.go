package main

import "testing"

func TestTheHeapGrowsFreelyOnlyWhileItIsSmall(t *testing.T) {
	for live, want := range map[uint64]int{0: 300, 1 << 20: 300, 4 << 20: 200, 6 << 20: 100, 12 << 20: 50, 1 << 30: 50} {
		if got := gcPercent(live); got != want {
			t.Errorf("%d MiB live: GOGC is %d, want %d", live>>20, got, want)
		}
	}
}
