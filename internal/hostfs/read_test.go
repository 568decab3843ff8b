package hostfs

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEqualAroundChunkEnds(t *testing.T) {
	f := newFixture(t, ":")
	for _, size := range []int{1, compareChunk - 1, compareChunk, compareChunk + 1, 2 * compareChunk} {
		text := strings.Repeat("a", size)
		f.must(f.write("f", text, WriteOptions{}))
		for _, other := range []string{text, text + "a", text[1:], text[1:] + "b"} {
			if same, err := f.Equal(f.dir+"/f", iotest.HalfReader(strings.NewReader(other))); err != nil || same != (other == text) {
				t.Errorf("%d bytes against %d: got %t and %v", size, len(other), same, err)
			}
			// The size that Lstat gave may be out of date.
			for _, said := range []int{size, len(other), 0} {
				if same, err := f.HasContent(f.dir+"/f", Found{Info: Info{Size: int64(said)}}, strings.NewReader(other), nil); err != nil || same != (other == text) {
					t.Errorf("%d bytes, said to be %d, against %d: got %t and %v", size, said, len(other), same, err)
				}
			}
		}
		_, err := f.Equal(f.dir+"/f", io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF)))
		f.fails(err, "unexpected EOF")
	}
}

func TestReadFileRefusesWhatCouldHangOrFillMemory(t *testing.T) {
	f := newFixture(t, "mkfifo pipe; echo 1234 >long")
	_, err := f.ReadFile(f.dir+"/pipe", 4)
	f.fails(err, "it is a device, socket or pipe")
	_, err = f.ReadFile(f.dir+"/long", 4)
	f.fails(err, "larger than 4")
}
