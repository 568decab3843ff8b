package firecracker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
)

// diskTools are the paths of programs from e2fsprogs.
type diskTools struct{ debugfs, e2fsck, resize2fs string }

func (d *Driver) findDiskTools() (tools diskTools, err error) {
	find := func(name string) string {
		path, missing := d.findProgram(name)
		if missing != nil && err == nil {
			err = driver.Unavailable(fmt.Errorf("cannot prepare the node's disk: %s is not installed; install e2fsprogs", name))
		}
		return path
	}
	tools = diskTools{find("debugfs"), find("e2fsck"), find("resize2fs")}
	return tools, err
}

// A disk is a machine's own copy of its image. The image is not trusted, so it is
// never mounted, and the tools that parse it run as the machine's user.
type disk struct {
	file  *os.File
	tools diskTools
	uid   int
}

// The tools cannot enter the state folder, so they are handed open files.
const (
	diskArgument  = "/proc/self/fd/3"
	inputArgument = "/proc/self/fd/4"
)

// prepare replays the journal, which would otherwise undo our edits at the next mount, and grows
// the file system to at least size.
func (d disk) prepare(ctx context.Context, size int64) error {
	const magicAt, magic = 1080, "\x53\xef"
	found := make([]byte, len(magic))
	if _, err := d.file.ReadAt(found, magicAt); err != nil || string(found) != magic {
		return errors.New("it is not ext2, ext3 or ext4; give an image of the bare file system, with no partition table and no compression")
	}
	info, err := d.file.Stat()
	if err != nil {
		return err
	}
	check := []string{d.tools.e2fsck, "-p", diskArgument}
	if size > info.Size() {
		check = []string{d.tools.e2fsck, "-p", "-f", diskArgument} // resize2fs insists
	}
	const repaired = 1
	if _, _, err := d.run(ctx, check, "", nil); err != nil {
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != repaired {
			return err
		}
	}
	if size <= info.Size() {
		return nil
	}
	if err := d.file.Truncate(mebibytes(size) << 20); err != nil {
		return err
	}
	// Without -f, resize2fs compares timestamps from two machines to decide if e2fsck has run.
	_, _, err = d.run(ctx, []string{d.tools.resize2fs, "-f", diskArgument}, "", nil)
	return err
}

// run returns what a tool printed on each of its outputs.
func (d disk) run(ctx context.Context, argv []string, script string, input *os.File) (printed, errorOutput string, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = "/", []string{"LC_ALL=C", "DEBUGFS_PAGER=__none__"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(script), sshguest.Limit(&stdout), sshguest.Limit(&stderr)
	if cmd.ExtraFiles = []*os.File{d.file}; input != nil {
		cmd.ExtraFiles = append(cmd.ExtraFiles, input)
	}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(d.uid), Gid: uint32(d.uid)}}
		for _, file := range cmd.ExtraFiles {
			if err := file.Chown(d.uid, d.uid); err != nil {
				return "", "", err
			}
		}
	}
	if err := cmd.Run(); ctx.Err() != nil {
		return "", "", context.Cause(ctx)
	} else if err != nil {
		said := strings.ReplaceAll(stdout.String()+stderr.String(), diskArgument, "the image")
		return "", "", fmt.Errorf("%s failed with %w%s", argv[0], err, quoted(said))
	}
	return stdout.String(), stderr.String(), nil
}

// quoted ends a message with the start of what a program said.
func quoted(said string) string { return proc.Quote(fmt.Sprintf("%.500s", said)) }

func mebibytes(size int64) int64 { return (size + 1<<20 - 1) >> 20 }

// diskSize returns zero if the disk is missing, which the next start reports.
func (m *machine) diskSize() int64 {
	info, err := os.Stat(m.path(diskFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

// growDisk grows the disk of a stopped machine, with its file system, to at least size.
func (d *Driver) growDisk(ctx context.Context, m *machine, size int64) error {
	if m.diskSize() >= size {
		return nil
	}
	tools, err := d.findDiskTools()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(m.path(diskFile), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	// A resize that is cut short damages the file system, so it is not cancelled.
	return disk{file: file, tools: tools, uid: userOf(m.name())}.prepare(context.WithoutCancel(ctx), size)
}
