package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// BenchmarkKernelSteps gives the processor time of a run that changes nothing, without and
// with 50 steps of the kernel's kinds. A container may not change the kernel, so they ask
// for the values that it has. The firewall's package has a benchmark of its own.
func BenchmarkKernelSteps(b *testing.B) {
	if !testhost.Enter(b, testhost.Container, testhost.WithAgent) {
		return
	}
	steps := shell(b, `cd /proc/sys/net/ipv4/conf/lo
		for key in $(find . -type f -perm -u+w -printf '%f\n' | sort | head -n 25); do
			printf '[[sysctl]]\nname = "net.ipv4.conf.lo.%s"\nvalue = %s\n' $key $(cat $key)
		done`) + "\n[[system]]\ntimezone = 'Asia/Tokyo'\nlocale = 'C.UTF-8'\n"
	for i := range 12 {
		steps += fmt.Sprintf("[[mount]]\ndest = '/mnt/%d'\ntype = 'tmpfs'\nmounted = false\n[[kernel_module]]\nname = 'unwanted%[1]d'\nblocked = true\n", i)
	}
	for _, config := range []string{"", steps} {
		b.Run(fmt.Sprint(strings.Count(config, "[[")), func(b *testing.B) {
			dir := b.TempDir()
			gittest.Write(b, dir, map[string]string{"site.toml": config})
			apply := []string{"apply", "--state-dir", filepath.Join(dir, "state"), filepath.Join(dir, "site.toml")}
			succeed(b, apply...)
			var used time.Duration
			for b.Loop() {
				cmd := exec.Command(testhost.Binary(b), append(apply, "--detailed-exitcode")...)
				if output, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, output)
				}
				used += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(used.Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
