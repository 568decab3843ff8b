package testhost

import (
	"fmt"
	"os/exec"
	"runtime"
)

// runTied runs a command that dies with this process, however that ends. Its
// error includes the end of the command's output.
func runTied(cmd *exec.Cmd) error {
	// The kernel signals the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	dieWithParent(cmd)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, output[max(0, len(output)-4096):])
	}
	return nil
}
