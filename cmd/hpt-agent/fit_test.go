package main

import (
	"slices"
	"testing"
)

func TestShorten(t *testing.T) {
	for width, want := range map[int]string{9: "exec.été1", 8: "exec....", -1: "..."} {
		if got := shorten("exec.été1", width); got != want {
			t.Errorf("at %d: got %q, want %q", width, got, want)
		}
	}
}

func TestWrap(t *testing.T) {
	want := []string{"(update)", "été: 1 ->", "/a/very/long/path", "x"}
	if got := wrap("(update) été: 1 -> /a/very/long/path x", 9); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
