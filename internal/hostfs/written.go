package hostfs

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// An author says whose content a path held when the agent last dealt with it. Its
// numbers are stored.
type author int

const (
	// unknownAuthor is also that of a path with no record.
	unknownAuthor author = iota
	// byAgent content was written by the agent, all of it.
	byAgent
	// asDeclared content was found as a step declared it. An older agent may have written it.
	asDeclared
	// byOthers content is someone else's, at least in part.
	byOthers
)

// A pathRecord is what is known of a path that steps manage.
//
// Each is stored in WrittenDir as the target of a symbolic link, which takes one system
// call and no disk block. None is synced: without a record, a file is always backed up.
type pathRecord struct {
	author author
	// secret says that the content holds one.
	secret bool
	// noOriginal says that no backup of the path is from before the agent. For a folder,
	// it says so of whatever a purge finds there from now on.
	noOriginal bool
	digest     string
}

func (r pathRecord) String() string {
	return fmt.Sprintf("%d %t %t %s", r.author, r.secret, r.noOriginal, r.digest)
}

func parsePathRecord(text string) (r pathRecord) {
	_, _ = fmt.Sscan(text, &r.author, &r.secret, &r.noOriginal, &r.digest) // what is missing stays unknown
	return r
}

func recordName(realPath string) string { return digestOf(newDigest(realPath, 0)) }

func (f *FS) pathRecord(realPath string) pathRecord {
	if r, ok := f.adopted[realPath]; ok || f.WrittenDir == "" {
		return r
	}
	text, _ := os.Readlink(filepath.Join(f.WrittenDir, recordName(realPath)))
	return parsePathRecord(text)
}

// setPathRecord leaves the path with no record if it cannot store r.
func (f *FS) setPathRecord(realPath string, r pathRecord) {
	if f.WrittenDir == "" {
		return
	}
	delete(f.adopted, realPath)
	name := recordName(realPath)
	link := filepath.Join(f.WrittenDir, name)
	_ = unix.Unlink(link)
	if r == (pathRecord{}) {
		return
	}
	if errors.Is(unix.Symlink(r.String(), link), fs.ErrNotExist) && os.MkdirAll(f.WrittenDir, 0o700) == nil {
		_ = unix.Symlink(r.String(), link)
	}
	if f.recorded != nil {
		f.recorded[name] = true
	}
}

// hasPathRecord lists the records once, so that a run in which nothing changes reads none.
func (f *FS) hasPathRecord(realPath string) bool {
	if f.recorded == nil {
		f.recorded = f.listRecords()
	}
	_, adopted := f.adopted[realPath]
	return adopted || f.recorded[recordName(realPath)]
}

func (f *FS) listRecords() map[string]bool {
	folder, err := os.Open(f.WrittenDir)
	if err != nil {
		return map[string]bool{}
	}
	defer folder.Close()
	list, _ := f.StatCache.Sheet("written").Derive("", folder, func() (string, error) { // a path with no record gets one again
		names, err := folder.Readdirnames(0)
		return strings.Join(names, "/"), err
	})
	recorded := make(map[string]bool, strings.Count(list, "/")+1)
	for name := range strings.SplitSeq(list, "/") {
		recorded[name] = true
	}
	return recorded
}

// Declaration is what a step says of a file's content.
type Declaration struct {
	// Whole says that the step declares all of it, and Secret that it holds one.
	Whole, Secret bool
}

// Adopt notes that a file or link is already as a step declares it. It writes nothing,
// so a Check may call it; the end of the run stores the note.
func (f *FS) Adopt(path string, declared Declaration) {
	whole, secret := declared.Whole, declared.Secret
	if f.WrittenDir == "" {
		return
	}
	e, err := f.locate(path)
	if err != nil {
		return
	}
	r := pathRecord{author: byOthers}
	if f.hasPathRecord(e.path()) {
		if !secret {
			return
		}
		if r = f.pathRecord(e.path()); r.secret {
			return
		}
	} else if whole {
		r.author, r.digest = asDeclared, e.digest()
	}
	r.secret = secret
	if f.adopted == nil {
		f.adopted = map[string]pathRecord{}
	}
	f.adopted[e.path()] = r
}

// StoreAdopted stores what Adopt has noted so far.
func (f *FS) StoreAdopted() {
	for realPath, r := range f.adopted {
		f.setPathRecord(realPath, r)
	}
}

// Provenance is what the agent knows of a file's or link's present content.
type Provenance struct {
	// Known is false if no step has dealt with the path since the agent began to keep records.
	Known bool
	// Ours says that the content is still wholly what a step declared.
	Ours bool
}

// Provenance reads the content at path, and compares it with what steps left there.
func (f *FS) Provenance(path string) Provenance {
	e, err := f.locate(path)
	if err != nil {
		return Provenance{}
	}
	r := f.pathRecord(e.path())
	return Provenance{Known: r.author != unknownAuthor, Ours: r.isOurs() && r.describes(e)}
}

// HoldsSecret reports whether a step has put a secret in the file, and none has replaced
// all of it since.
func (f *FS) HoldsSecret(path string) bool {
	realPath, err := f.RealPath(path)
	return err == nil && f.pathRecord(realPath).secret
}

// MarkPurged records that a purge has emptied folder of all that was there before the
// agent. The backups of what turns up in it later expire.
func (f *FS) MarkPurged(folder string) {
	if e, info, err := f.follow(folder); err == nil && info.Type == fs.ModeDir {
		f.setPathRecord(e.path(), pathRecord{noOriginal: true})
	}
}

// isOurs reports whether steps declared all of the content that r records.
func (r pathRecord) isOurs() bool { return r.author == byAgent || r.author == asDeclared }

// describes reports whether e still has the content that r records.
func (r pathRecord) describes(e entry) bool { return r.digest != "" && r.digest == e.digest() }

// newDigest begins the digest of a file's or link's content. The path is part of it, so
// that equal secrets do not show as equal.
func newDigest(realPath string, kind fs.FileMode) hash.Hash {
	sum := sha256.New()
	_, _ = io.WriteString(sum, kind.String()+realPath+"\x00")
	return sum
}

func digestOf(sum hash.Hash) string { return hex.EncodeToString(sum.Sum(nil)[:16]) }

// digest returns that of e's content, or "" if it has none that can be read.
func (e entry) digest() string {
	info, err := e.lstat()
	if err != nil {
		return ""
	}
	content, err := e.content(info)
	if err != nil {
		return ""
	}
	defer content.Close()
	sum := newDigest(e.path(), info.Type)
	if _, err := io.Copy(sum, content); err != nil {
		return ""
	}
	return digestOf(sum)
}

// content opens a file, or the text of a link.
func (e entry) content(info Info) (io.ReadCloser, error) {
	if info.Type == fs.ModeSymlink {
		target, err := e.readlink()
		return io.NopCloser(strings.NewReader(target)), err
	}
	fd, err := e.open(info)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), e.path()), nil
}

// hasContent reports whether removing the thing would lose anything but its name.
func (i Info) hasContent() bool { return i.Type == 0 || i.Type == fs.ModeSymlink }
