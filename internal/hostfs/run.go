package hostfs

import (
	"os"
	"path"
	"strings"
)

// BeginRun prepares for a run that may change the host, and returns EndRun. The caller
// holds the run lock.
//
// The file tempIndex lists the folders in which the run stages copies. If a killed run left
// it, the copies in those folders are removed now, since no later write may ever visit them.
func (f *FS) BeginRun(tempIndex string) (end func()) {
	f.TempIndex = tempIndex
	if folders, err := os.ReadFile(tempIndex); err == nil {
		for folder := range strings.SplitSeq(string(folders), "\x00") {
			if e, err := f.locate(path.Join(folder, stagedPrefix)); err == nil {
				e.dir.removeAbandoned()
			}
		}
		f.InvalidateCache()
		f.removeTempIndex()
	}
	return f.EndRun
}

// EndRun stores what Adopt has noted and deletes expired backups, however the run went.
func (f *FS) EndRun() {
	f.StoreAdopted()
	f.expireBackups()
	f.removeTempIndex()
	f.InvalidateCache()
}

func (f *FS) removeTempIndex() {
	if _, err := os.Lstat(f.TempIndex); err == nil {
		_ = os.Remove(f.TempIndex) // if it stays, the next run only lists its folders once more
	}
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
