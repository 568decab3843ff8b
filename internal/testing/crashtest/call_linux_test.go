package crashtest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// An effect is what a system call does to a disk.
type effect string

const (
	creates effect = "create"
	writes  effect = "write"
	renames effect = "rename"
	removes effect = "remove"
	alters  effect = "alter"
	syncs   effect = "sync"
)

// none stands for an argument that a call does not have.
const none = -1

// lasting holds the calls whose effect outlives a process, and which of their
// arguments are the descriptor and the name of what they change.
var lasting = map[int32]struct {
	effect   effect
	fd, name int
}{
	unix.SYS_OPENAT:          {creates, 0, 1},
	unix.SYS_MKDIRAT:         {creates, 0, 1},
	unix.SYS_SYMLINKAT:       {creates, 1, 2},
	unix.SYS_LINKAT:          {creates, 2, 3},
	unix.SYS_WRITE:           {writes, 0, none},
	unix.SYS_PWRITE64:        {writes, 0, none},
	unix.SYS_COPY_FILE_RANGE: {writes, 2, none},
	unix.SYS_FTRUNCATE:       {writes, 0, none},
	unix.SYS_RENAMEAT:        {renames, 2, 3},
	unix.SYS_RENAMEAT2:       {renames, 2, 3},
	unix.SYS_UNLINKAT:        {removes, 0, 1},
	unix.SYS_FCHMOD:          {alters, 0, none},
	unix.SYS_FCHMODAT:        {alters, 0, 1},
	unix.SYS_FCHOWN:          {alters, 0, none},
	unix.SYS_FCHOWNAT:        {alters, 0, 1},
	unix.SYS_FSYNC:           {syncs, 0, none},
	unix.SYS_FDATASYNC:       {syncs, 0, none},
	unix.SYS_SYNCFS:          {syncs, 0, none},
}

// A call is a lasting system call that is about to be made.
type call struct {
	effect effect
	path   string
	// byCommand says that the caller is not the agent, but a process that it started.
	byCommand bool
}

func (c call) String() string { return string(c.effect) + " " + c.path }

func (c call) in(folder string) bool { return strings.HasPrefix(c.path+"/", folder+"/") }

// A request is struct seccomp_notif.
type request struct {
	id            uint64
	thread, flags uint32
	number        int32
	arch          uint32
	pointer       uint64
	args          [6]uint64
}

// describe leaves the path empty if the caller has died.
func (r *request) describe(agent int) call {
	shape := lasting[r.number]
	c := call{effect: shape.effect, byCommand: unix.Access(fmt.Sprintf("/proc/%d/task/%d", agent, r.thread), unix.F_OK) != nil}
	if shape.name != none {
		c.path = r.text(shape.name)
	}
	if !filepath.IsAbs(c.path) {
		if base, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", r.thread, int32(r.args[shape.fd]))); err == nil {
			c.path = filepath.Join(base, c.path)
		}
	}
	return c
}

func (r *request) text(argument int) string {
	text := make([]byte, 512)
	local := unix.Iovec{Base: &text[0]}
	local.SetLen(len(text))
	// The read may end early, with the mapping.
	_, _ = unix.ProcessVMReadv(int(r.thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(r.args[argument]), Len: len(text)}}, 0)
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}
