package proc

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of the times in /proc on every architecture.
const clockTick = 10 * time.Millisecond

// sendingOption matches those with which curl or wget may set a server to work.
var sendingOption = regexp.MustCompile(`^-[a-zA-Z]*[XdFTK]|^--(request|data|form|upload|json|post|method|body|config)`)

// A member is a process of a command.
type member struct {
	pid    string
	fields []string
	// leaf says that it has no child.
	leaf bool
}

// familyOf returns the processes in leader's session, and those below them.
func familyOf(leader int) (family []member) {
	entries, _ := os.ReadDir("/proc")
	children := map[string][]member{}
	parents := map[string]bool{}
	for _, entry := range entries {
		m := member{pid: entry.Name(), fields: statFields(entry.Name())}
		if m.fields == nil || m.pid[0] > '9' {
			continue
		}
		parent := m.fields[parentField]
		parents[parent] = true
		if m.fields[sessionField] == strconv.Itoa(leader) {
			family = append(family, m)
		} else {
			children[parent] = append(children[parent], m)
		}
	}
	for i := 0; i < len(family); i++ {
		family[i].leaf = !parents[family[i].pid]
		family = append(family, children[family[i].pid]...)
		delete(children, family[i].pid)
	}
	return family
}

// activityOf returns the zero activity if a command is at work just now, if a server may be
// working for it, or if that cannot be told.
func activityOf(leader int) (a activity) {
	for _, m := range familyOf(leader) {
		transferred, known := m.transferred()
		// In any other state than sleep or a stop, it is computing or waits for a disk.
		if state := m.fields[stateField]; !known || state != "S" && state != "T" {
			return activity{}
		}
		if m.isDownload() {
			a.downloaded += transferred
		} else if connected, _ := m.sockets(); connected {
			return activity{}
		} else {
			a.transferred += transferred
		}
		a.processes += m.pid + " "
		for _, field := range m.fields[firstTimeField : lastTimeField+1] {
			ticks, _ := strconv.Atoi(field)
			a.cpu += time.Duration(ticks) * clockTick
		}
	}
	return a
}

// isBetweenTries reports whether all that a command does just now is to sleep, or to
// wait for a server to accept a connection.
func isBetweenTries(leader int) bool {
	family := familyOf(leader)
	return len(family) > 0 && !slices.ContainsFunc(family, func(m member) bool {
		switch {
		case !m.leaf:
			return false
		case !(member{pid: m.fields[parentField]}).runsOwnText():
			return true // another script's sleep may be a pause in its work
		case m.program() == "sleep":
			return false
		}
		connected, connecting := m.sockets()
		return connected || !connecting
	})
}

func (m member) read(name string) string {
	text, _ := os.ReadFile("/proc/" + m.pid + "/" + name) // it may have ended
	return string(text)
}

func (m member) argv() []string { return strings.Split(m.read("cmdline"), "\x00") }

func (m member) program() string { return path.Base(m.argv()[0]) }

// runsOwnText reports whether it is the shell of the command's script, or an sh -c that sleeps.
func (m member) runsOwnText() bool {
	return slices.ContainsFunc(m.argv(), func(word string) bool { return strings.HasSuffix(word, "/fd/3") || strings.Contains(word, "sleep ") })
}

// isDownload reports whether it only fetches, so that a silent server is doing no work for it.
func (m member) isDownload() bool {
	return slices.Contains([]string{"curl", "wget"}, m.program()) && !slices.ContainsFunc(m.argv(), sendingOption.MatchString)
}

// transferred returns the bytes that it and the children which it has reaped have read and written.
func (m member) transferred() (total int64, known bool) {
	for line := range strings.Lines(m.read("io")) {
		if name, value, _ := strings.Cut(line, ":"); name == "rchar" || name == "wchar" {
			count, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			total, known = total+count, err == nil
		}
	}
	return total, known
}

// sockets reports whether it has one that may have a peer, and one that is still connecting.
func (m member) sockets() (connected, connecting bool) {
	descriptors, err := os.ReadDir("/proc/" + m.pid + "/fd")
	var inodes []string
	for _, descriptor := range descriptors {
		target, _ := os.Readlink("/proc/" + m.pid + "/fd/" + descriptor.Name())
		if inode, ok := strings.CutPrefix(target, "socket:"); ok {
			inodes = append(inodes, strings.Trim(inode, "[]"))
		}
	}
	if len(inodes) == 0 {
		return err != nil, false
	}
	// The columns and states are those of proc_net(5).
	const tcpState, tcpInode, synSent, listen = 3, 9, "02", "0A"
	const unixFlags, unixInode, accepts = 3, 6, "00010000"
	peerless := map[string]bool{}
	for line := range strings.Lines(m.read("net/tcp") + m.read("net/tcp6")) {
		if row := strings.Fields(line); len(row) > tcpInode && slices.Contains(inodes, row[tcpInode]) {
			peerless[row[tcpInode]] = row[tcpState] == synSent || row[tcpState] == listen
			connecting = connecting || row[tcpState] == synSent
		}
	}
	for line := range strings.Lines(m.read("net/unix")) {
		if row := strings.Fields(line); len(row) > unixInode && row[unixFlags] == accepts {
			peerless[row[unixInode]] = true
		}
	}
	return slices.ContainsFunc(inodes, func(inode string) bool { return !peerless[inode] }), connecting
}
