package decompress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func readAll(open func(io.Reader) (io.ReadCloser, error), data []byte) ([]byte, error) {
	r, err := open(iotest.DataErrReader(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, 1<<20))
}

func withCRC(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clip(data), crc32.ChecksumIEEE(data))
}

func compress(t *testing.T, command, text string) []byte {
	t.Helper()
	argv := strings.Fields(command)
	testhost.Need(t, argv[0])
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(text)
	data, err := cmd.Output()
	if err != nil {
		t.Fatal(command, err)
	}
	return data
}

func TestStreamsOfTheRealPrograms(t *testing.T) {
	text := strings.Repeat("some text\n", 30)
	for command, open := range map[string]func(io.Reader) (io.ReadCloser, error){
		"gzip": Gzip, "xz -0": XZ, "xz -0 --check=crc32": XZ, "xz -0 --check=sha256": XZ, "xz -0 --check=none": XZ, "xz -0 -T2 --block-size=101": XZ,
		"xz --x86 --lzma2=preset=0": XZ, "xz --delta --arm --lzma2=preset=0": XZ, "lzip -0": Lzip,
	} {
		one := compress(t, command, text)
		padded := slices.Concat(one, compress(t, command, ""), one, make([]byte, 8))
		if got, err := readAll(open, padded); err != nil || string(got) != text+text {
			t.Errorf("%s: got %q, %v", command, got, err)
		}
		if _, err := readAll(open, append(padded, "more"...)); err == nil {
			t.Errorf("%s: text after the end is passed over", command)
		}
		for at := range one {
			if _, err := readAll(open, one[:at]); err == nil {
				t.Errorf("%s: its first %d bytes pass for all", command, at)
			}
			changed := bytes.Clone(one)
			changed[at] ^= 4
			if got, err := readAll(open, changed); err == nil && string(got) != text && !strings.Contains(command, "none") {
				t.Errorf("%s: damage to byte %d is not noticed", command, at)
			}
		}
	}
}

func TestStreamsThatAskTooMuch(t *testing.T) {
	const blockAt, dictionaryAt, headerEnd, fourGiB = 12, 16, 20, 40
	small := compress(t, "xz -0 -T1", "a")
	greedy := bytes.Clone(small)
	greedy[dictionaryAt] = fourGiB
	copy(greedy[blockAt:], withCRC(greedy[blockAt:headerEnd]))
	if _, err := readAll(XZ, append(small, greedy...)); !errors.Is(err, errXZDictionary) {
		t.Errorf("a dictionary of 4 GiB: %v", err)
	}
	const filterAt, unknownFilter = 14, 0x7f
	filtered := compress(t, "xz -T1 --x86 --lzma2=preset=0", "a")
	filtered[filterAt] = unknownFilter
	copy(filtered[blockAt:], withCRC(filtered[blockAt:headerEnd]))
	if _, err := readAll(XZ, filtered); !errors.Is(err, errXZOptions) {
		t.Errorf("an unknown filter: %v", err)
	}
	if _, err := readAll(Lzip, []byte(lzipMagic+"\x1d\x00\x00\x00\x00\x00")); !errors.As(err, new(*lzma.ErrDictSize)) {
		t.Errorf("an lzip dictionary of 512 MiB: %v", err)
	}
	if _, err := readAll(Zstd, []byte("\x28\xb5\x2f\xfd\x00\x98\x09\x00\x00a")); !errors.Is(err, zstd.ErrWindowSizeExceeded) {
		t.Errorf("a window of 512 MiB: %v", err)
	}
}
