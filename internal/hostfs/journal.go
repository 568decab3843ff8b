package hostfs

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	maxRecords     = 10_000
	maxRecordSize  = 64 << 20
	maxJournalSize = 256 << 20

	// overflowFile says that there were more than maxRecords.
	overflowFile = "overflow"
)

// A Journal holds what was at each path before its first change, so that Undo
// can put it back. It is a private folder with one numbered file for each path:
// a line of JSON, then the old content. Nothing is read or written until a path
// is added.
type Journal struct {
	Dir string
	// AmendOnly, while it is set, keeps the records up to date but adds no path.
	AmendOnly bool

	records []*record
	// byPath is nil until the folder has been read.
	byPath map[string]*record
	size   int64
	last   int
	// gaps say which changes the journal has no usable record of.
	gaps []error
	// group, while it is set, holds back what is stored.
	group *Group
}

// An extent says how much of a path was changed, and so how much a rollback restores. Its numbers are stored.
type extent int

const (
	metaOnly extent = iota
	linesOnly
	wholePath
)

// A record is what was at one path. Paths are bytes, since JSON would mangle a
// name that is not UTF-8.
type record struct {
	// Path has no links among its parents. Named is the path as it was given.
	Path   []byte `json:"path"`
	Named  []byte `json:"named"`
	Extent extent `json:"extent"`
	// Info is nil if nothing was there.
	Info       *Info             `json:"info,omitempty"`
	Target     []byte            `json:"target,omitempty"`
	Attributes map[string][]byte `json:"attributes,omitempty"`
	Edit       lineEdit          `json:"edit,omitzero"`
	// Lost says why the old content is not here.
	Lost string `json:"lost,omitempty"`
	// Aside is where the old file was set aside, if it is Lost.
	Aside []byte `json:"aside,omitempty"`
	// Wrote holds the digests of what the agent has put at the path since, with "" for a
	// removal. It is empty if they are not known.
	Wrote []string `json:"wrote,omitempty"`
	// Stamp stands for the content that had Info's mode, if that is a regular file's.
	Stamp string `json:"stamp,omitempty"`
	// PathRecord is the one that went with the old content.
	PathRecord string `json:"path_record,omitempty"`

	name string
	// start is where the content begins in the record's file, and size its length.
	start, size int64
}

func (j *Journal) load() error {
	if j.byPath != nil {
		return nil
	}
	found, err := os.ReadDir(j.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the undo journal: %w", err)
	}
	j.byPath = map[string]*record{}
	for _, file := range found {
		if file.Name() == overflowFile {
			j.gaps = append(j.gaps, errOverflow)
		}
		number, err := strconv.Atoi(file.Name())
		if err != nil {
			continue
		}
		j.last = max(j.last, number)
		r := &record{name: file.Name()}
		if err := j.readHeader(r); err != nil {
			j.gaps = append(j.gaps, fmt.Errorf("the record of one path is damaged: %s: %w", filepath.Join(j.Dir, r.name), err))
			continue
		}
		j.records, j.byPath[string(r.Path)] = append(j.records, r), r
		j.size += r.start + r.size
	}
	return nil
}

var errOverflow = fmt.Errorf("more than %d paths were changed, and the journal holds only the first", maxRecords)

func (j *Journal) readHeader(r *record) error {
	file, err := os.Open(filepath.Join(j.Dir, r.name))
	if err != nil {
		return err
	}
	defer file.Close()
	header, err := bufio.NewReader(file).ReadBytes('\n')
	if err != nil {
		return err
	}
	if err := json.Unmarshal(header, r); err != nil {
		return err
	}
	stat, err := file.Stat()
	if err != nil {
		return err
	}
	r.start, r.size = int64(len(header)), stat.Size()-int64(len(header))
	if len(r.Path) == 0 || r.hasContent() && r.size != r.Info.Size {
		return errors.New("it is not whole")
	}
	return nil
}

func (r *record) hasContent() bool {
	return r.Info != nil && r.Info.Type == 0 && r.Extent != metaOnly && r.Lost == ""
}

func (j *Journal) content(r *record) ([]byte, error) {
	if !r.hasContent() {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(j.Dir, r.name))
	if err == nil && int64(len(data)) != r.start+r.size {
		err = errors.New("its record in the journal is not whole")
	}
	if err != nil {
		return nil, err
	}
	return data[r.start:], nil
}

// store makes r durable, in the place of any other record of its path. Content that does
// not fit is left out. The change can still go ahead, since it is backed up or set aside.
func (j *Journal) store(r record, content []byte) error {
	old := j.byPath[string(r.Path)]
	if old == nil && len(j.records) >= maxRecords {
		return j.overflow()
	}
	others := j.size
	if old == nil {
		r.name = fmt.Sprintf("%06d", j.last+1)
	} else {
		others -= old.start + old.size
	}
	err := j.write(&r, content, maxJournalSize-others)
	if err != nil && r.Lost == "" && j.group == nil {
		r.Lost, r.Edit = "its old content could not be kept: "+err.Error(), lineEdit{}
		err = j.write(&r, nil, maxJournalSize)
	}
	if err != nil {
		return err
	}
	if j.size = others + r.start + r.size; old != nil {
		*old = r
		return nil
	}
	j.last++
	j.records, j.byPath[string(r.Path)] = append(j.records, &r), &r
	return nil
}

// amend stores r in the place of old, with the same content.
func (j *Journal) amend(old *record, r record) error {
	content, err := j.content(old)
	if err == nil {
		err = j.write(&r, content, math.MaxInt64)
	}
	if err == nil {
		j.size += r.start - old.start
		*old = r
	}
	return err
}

func (j *Journal) write(r *record, content []byte, room int64) error {
	if r.hasContent() {
		info := *r.Info
		info.Size = int64(len(content))
		r.Info = &info
	}
	header, err := json.Marshal(r)
	if err != nil {
		return err
	}
	r.start, r.size = int64(len(header)+1), int64(len(content))
	if r.start+r.size > room && (r.size > 0 || len(r.Edit.Added) > 0) {
		return fmt.Errorf("the journal has reached its limit of %d MiB", maxJournalSize>>20)
	}
	return j.put(r.name, slices.Concat(header, []byte("\n"), content))
}

func (j *Journal) overflow() error {
	if errors.Is(errors.Join(j.gaps...), errOverflow) {
		return nil
	}
	j.gaps = append(j.gaps, errOverflow)
	return j.put(overflowFile, nil)
}

func (j *Journal) put(name string, data []byte) error {
	var own FS // the caller's may be in the middle of a write
	defer own.InvalidateCache()
	if err := own.MkdirAll(j.Dir, Meta{Perms: new(uint32(0o700))}); err != nil {
		return err
	}
	own.group = j.group
	return own.writeOwn(filepath.Join(j.Dir, name), data, 0o600, Synced)
}

// KeepOnly drops all records but those of paths, which are as in Journaled.Path.
func (j *Journal) KeepOnly(paths []string) error {
	err := j.load()
	for _, r := range j.records {
		if !slices.Contains(paths, string(r.Named)) {
			err = errors.Join(err, os.Remove(filepath.Join(j.Dir, r.name)))
		}
	}
	*j = Journal{Dir: j.Dir}
	return err
}

// Discard removes the journal, as far as it can.
func (j *Journal) Discard() { _ = os.RemoveAll(j.Dir) }
