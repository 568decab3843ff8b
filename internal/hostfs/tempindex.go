package hostfs

import (
	"os"
	"path"
	"strings"
)

// OpenTempIndex sets TempIndex. If a killed run left that file, it first removes the staged
// copies in the folders that it lists, since no later write may ever visit them. The caller
// holds the run lock, and calls end after its last write.
func (f *FS) OpenTempIndex(file string) (end func()) {
	f.TempIndex = file
	end = func() {
		if _, err := os.Lstat(file); err == nil {
			_ = os.Remove(file) // if it stays, the next run only lists its folders once more
		}
	}
	folders, err := os.ReadFile(file)
	if err != nil {
		return end
	}
	for folder := range strings.SplitSeq(string(folders), "\x00") {
		if !path.IsAbs(folder) {
			continue
		}
		if e, err := f.locate(path.Join(folder, stagedPrefix)); err == nil {
			e.dir.removeAbandoned()
		}
	}
	f.InvalidateCache()
	end()
	return end
}

// addToTempIndex neither syncs nor fails: a copy that the index misses still goes at the
// next write in its folder.
func (f *FS) addToTempIndex(folder string) {
	if f.TempIndex == "" {
		return
	}
	if file, err := os.OpenFile(f.TempIndex, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(folder + "\x00")
		_ = file.Close()
	}
}
