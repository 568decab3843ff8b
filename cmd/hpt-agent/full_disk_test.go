package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestAFullStateDiskTakesTheCommitThatCleansIt(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent) {
		return
	}
	const noBlocks = "cat /dev/zero >filler/zeros || true"
	for name, disk := range map[string]struct{ mount, fill string }{
		"ext4":       {"truncate -s 16M image; mke2fs -q -t ext4 image; mount -o loop image state", noBlocks},
		"no inodes":  {"mount -t tmpfs -o size=16m,nr_inodes=600 none state", "n=0; while true >filler/$n; do n=$((n+1)); done"},
		"no reserve": {"mount -t tmpfs -o size=16m none state", "rm -r reserve; echo 1 >format; " + noBlocks},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDaemonProcess(t, "")
			shell(t, "cd "+d.dir+"; mkdir state; "+disk.mount+"; chmod 700 state")
			defer shell(t, "umount "+d.path("state"))
			run := func() string {
				output, _ := d.command(testhost.Binary(t), "run", "--once").CombinedOutput()
				return string(output)
			}
			once := fmt.Sprintf("[resource.exec.once]\ncmd = 'echo ran >>%s'\n", d.path("count"))
			d.push(once, d.fileStep("marker", "one"))
			run()
			shell(t, "cd "+d.path("state")+"; mkdir filler; "+disk.fill)
			run()

			// The revision is larger than the reserve.
			d.repo.Commit(map[string]string{"ballast": strings.Repeat("0123456789abcdef", 1<<17)})
			d.push(once, fmt.Sprintf("[resource.exec.clean]\ncmd = 'rm -r %s'\n", d.path("state/filler")), d.fileStep("marker", "two"))
			if output := run(); d.exists("state/filler") || d.read("marker") != "two" || d.read("count") != "ran\n" {
				t.Fatalf("the marker is %q, and the count %q\n%s", d.read("marker"), d.read("count"), output)
			}
			if parts, _ := os.ReadDir(d.path("state/reserve")); len(parts) == 0 {
				t.Error("there is no reserve for the next time")
			}
		})
	}
}
