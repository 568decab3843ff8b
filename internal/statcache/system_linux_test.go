package statcache

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func versionAt(name string) Version { return VersionOfInfo(must(os.Lstat(name))) }

func awaitAge(name string) {
	for !versionAt(name).isSettled(kernelTime()) {
		time.Sleep(50 * time.Millisecond)
	}
}

// readThrough returns a file's content by way of the cache, and whether that read it.
func readThrough(cache *Cache, name string) (content string, read bool) {
	file := must(os.Open(name))
	defer file.Close()
	content = must(cache.Sheet("").Derive(name, file, func() (string, error) {
		read = true
		data, err := io.ReadAll(file)
		return string(data), err
	}))
	return content, read
}

// mapped makes a file that holds "a", and maps it for writing.
func mapped(t *testing.T, folder string) (name string, memory []byte) {
	file := must(os.CreateTemp(folder, "hpt-agent-test-"))
	defer file.Close()
	must(file.WriteString("a"))
	memory = must(unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
	t.Cleanup(func() { _, _ = unix.Munmap(memory), os.Remove(file.Name()) })
	return file.Name(), memory
}

func needChangeTimes(t *testing.T, folder string) {
	var system unix.Statfs_t
	if unix.Statfs(folder, &system) != nil || !keepsChangeTimes(uint32(system.Type)) {
		testhost.Skip(t, "nothing is cached on the file system of "+folder)
	}
}

func testWritesThroughMmap(t *testing.T) {
	folder, cache := t.TempDir(), New()
	needChangeTimes(t, folder)
	onDisk, diskMemory := mapped(t, folder)
	inMemory, sharedMemory := mapped(t, "/dev/shm")
	diskMemory[0], sharedMemory[0] = 'b', 'b'
	awaitAge(onDisk)
	awaitAge(inMemory)
	readThrough(cache, onDisk)
	readThrough(cache, inMemory)
	if _, read := readThrough(cache, onDisk); read {
		t.Error("an unchanged file was read again")
	}
	diskMemory[0], sharedMemory[0] = 'c', 'c'
	for _, name := range []string{onDisk, inMemory} {
		if content, _ := readThrough(cache, name); content != "c" {
			t.Errorf("%s is taken to hold %q", name, content)
		}
	}
}

func TestASecondWriteThroughMmapIsSeen(t *testing.T) {
	t.Parallel()
	testWritesThroughMmap(t)
}

func TestASecondWriteThroughMmapIsSeenInAContainer(t *testing.T) {
	if testhost.Enter(t, testhost.Container) {
		testWritesThroughMmap(t)
	}
}

func TestYoungFilesAndTheKernelsAreAlwaysRead(t *testing.T) {
	t.Parallel()
	cache := New()
	awaitAge("/proc/uptime")
	readThrough(cache, "/proc/uptime")
	if _, read := readThrough(cache, "/proc/uptime"); !read {
		t.Error("/proc is cached")
	}
	young, _ := mapped(t, t.TempDir())
	readThrough(cache, young)
	wasYoung := !versionAt(young).isSettled(kernelTime())
	if _, read := readThrough(cache, young); wasYoung && !read {
		t.Error("a file was trusted in the second in which it was written")
	}
}

func TestAVerdictHoldsUntilAPathChanges(t *testing.T) {
	paths := []string{"a/b/c", "a/d", "ab/e", "f"}
	for name, spoil := range map[string]func(top string) error{
		"written": func(top string) error { return os.WriteFile(top+"/ab/e", []byte("longer"), 0o644) },
		"removed": func(top string) error { return os.Remove(top + "/f") },
		"behind a link": func(top string) error {
			if err := os.Rename(top+"/a/b", top+"/moved"); err != nil {
				return err
			}
			return os.Symlink("../moved", top+"/a/b")
		},
	} {
		top, sheet := must(os.Open(t.TempDir())), New().Sheet("")
		defer top.Close()
		var found []Version
		for i, path := range paths {
			file := filepath.Join(top.Name(), path)
			must(0, os.MkdirAll(filepath.Dir(file), 0o755))
			must(0, os.WriteFile(file, nil, 0o644))
			found = append(found, versionAt(file))
			if sheet.Conclude("clean", paths[:i+1], found); sheet.StillHolds("clean", top) {
				t.Errorf("the verdict holds although %s has no value", path)
			}
			sheet.Put(path, found[i], "")
		}
		if sheet.Conclude("clean", paths, found); !sheet.StillHolds("clean", top) || sheet.StillHolds("other", top) {
			t.Error("the verdict is not the one that was concluded")
		}
		if must(0, spoil(top.Name())); sheet.StillHolds("clean", top) {
			t.Errorf("the verdict holds with a file %s", name)
		}
	}
}
