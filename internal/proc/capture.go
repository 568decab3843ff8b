package proc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	maxOutput = 64 << 10
	cutNotice = "(earlier output is left out)\n"
	// maxPipeSize is the most that a pipe can hold when its command ends.
	maxPipeSize = 1 << 20
)

// A capture keeps the end of what a command writes.
type capture struct {
	// writer is the command's end of the pipe.
	writer *os.File
	reader *os.File
	// Closing stop shows on stopped, and tells our own reader to finish; closing release
	// hands the pipe to the drainer.
	stop, stopped, release *os.File
	sink                   func(chunk []byte)
	// done is nil until follow is called.
	done chan struct{}
	tail []byte
	cut  bool
	// ended says that no process can write any more.
	ended bool
	log   io.Writer
}

// newCapture hands the output to sink instead, if that is set. If not, log may take a copy of it.
func newCapture(outlivesAgent bool, log io.Writer, sink func(chunk []byte)) (*capture, error) {
	c := &capture{sink: sink, log: log}
	if sink == nil {
		c.sink = c.appendTail
	}
	var err error
	if c.reader, c.writer, err = blockingPipe(); err == nil {
		c.stopped, c.stop, err = blockingPipe()
	}
	if err == nil && outlivesAgent {
		err = c.startDrainer()
	}
	if err != nil {
		closeFiles([]*os.File{c.reader, c.writer, c.stopped, c.stop, c.release})
		return nil, err
	}
	return c, nil
}

// follow reads the output as it comes. Without it, a command can write only what the pipe holds.
func (c *capture) follow() {
	c.done = make(chan struct{})
	go func() {
		defer close(c.done)
		c.read()
	}()
}

// startDrainer starts a process that discards the output once we stop reading
// it, or die. Without one, the next line that a background child prints would
// end it with SIGPIPE. The drainer ends with the last process that can write.
func (c *capture) startDrainer() error {
	released, release, err := os.Pipe()
	if err != nil {
		return err
	}
	defer released.Close()
	c.release = release
	drainer := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        []string{"sh", "-c", "read -r _ <&3 || exec cat"},
		Dir:         "/",
		Env:         []string{"PATH=" + standardPath},
		Stdin:       c.reader,
		ExtraFiles:  []*os.File{released},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := drainer.Start(); err != nil {
		return err
	}
	go func() { _ = drainer.Wait() }()
	return nil
}

// read polls, since the drainer needs the pipe that we share to be blocking.
func (c *capture) read() {
	fd := int(c.reader.Fd())
	events := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(c.stopped.Fd()), Events: unix.POLLIN}}
	chunk := make([]byte, 4<<10)
	for afterStop := 0; afterStop < maxPipeSize; {
		if _, err := unix.Poll(events, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || events[0].Revents == 0 {
			return
		}
		n, err := unix.Read(fd, chunk)
		if err != nil || n == 0 {
			c.ended = err == nil
			return
		}
		c.sink(chunk[:n])
		if events[1].Revents != 0 {
			afterStop += n
		}
	}
}

func (c *capture) appendTail(chunk []byte) {
	if c.log != nil {
		_, _ = c.log.Write(chunk) // a full disk must not stop the command
	}
	c.tail = append(c.tail, chunk...)
	if extra := len(c.tail) + len(cutNotice) - maxOutput; extra > 0 {
		c.tail = c.tail[:copy(c.tail, c.tail[extra:])]
		c.cut = true
	}
}

// finish returns what was written up to now.
func (c *capture) finish() string {
	closeFiles([]*os.File{c.writer, c.stop})
	if c.done == nil {
		c.read()
	} else {
		<-c.done
	}
	if c.ended && c.release != nil {
		_, _ = c.release.WriteString("\n") // the drainer has nothing to discard, which it would also find by itself
	}
	closeFiles([]*os.File{c.reader, c.stopped, c.release})
	if c.cut {
		// The rest of a secret that was cut in two could not be recognised.
		_, rest, _ := bytes.Cut(c.tail, []byte("\n"))
		c.tail = append([]byte(cutNotice), rest...)
	}
	return strings.ToValidUTF8(string(c.tail), "\uFFFD")
}
