package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// These are in memory, so that no tool pays for the harness's writes.
const (
	outputFile = "/run/output"
	peakFile   = "/run/peak"
)

// measure runs a command to its end. GNU time stands between, since the kernel's
// figure for a child of this process would count this process's memory too.
func measure(command []string) (sample, error) {
	output, err := os.Create(outputFile)
	if err != nil {
		return sample{}, err
	}
	defer output.Close()
	cmd := exec.Command("/usr/bin/time", append([]string{"--format=%M", "--output=" + peakFile}, command...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/root", output, output
	began := time.Now()
	failure := cmd.Run()
	took := time.Since(began)

	said, err := os.ReadFile(outputFile)
	if err != nil {
		return sample{}, err
	}
	// CFEngine and Puppet exit with 0 even if a resource fails.
	if failure != nil || bytes.Contains(bytes.ToLower(said), []byte("error:")) {
		return sample{}, fmt.Errorf("%s failed (%s):\n%s", command[0], cmd.ProcessState, tail(said))
	}
	peak, err := os.ReadFile(peakFile)
	if err != nil {
		return sample{}, err
	}
	kib, err := strconv.Atoi(string(bytes.TrimSpace(peak)))
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return sample{Microseconds: took.Microseconds(), CPUMicroseconds: cpu.Microseconds(), PeakKiB: kib}, err
}

// shell returns a script's trimmed output.
func shell(script string) (string, error) {
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w\n%s", script, err, tail(output))
	}
	return strings.TrimSpace(string(output)), nil
}

func tail(output []byte) []byte { return output[max(0, len(output)-2000):] }
