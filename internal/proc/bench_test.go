package proc

import (
	"syscall"
	"testing"
	"time"
)

// BenchmarkGuard gives the CPU time that starting a guard costs the agent, and what the guard itself takes.
func BenchmarkGuard(b *testing.B) {
	spent := func(who int) time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(who, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	ctx := WithPatience(b.Context(), Patience{Total: time.Minute, Idle: time.Minute})
	agent, guard := spent(syscall.RUSAGE_SELF), spent(syscall.RUSAGE_CHILDREN)
	for b.Loop() {
		if _, err := new(Runner).Run(ctx, Command{Script: []byte("grep -q root /etc/passwd")}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64((spent(syscall.RUSAGE_SELF)-agent).Microseconds())/float64(b.N), "agent-µs/op")
	b.ReportMetric(float64((spent(syscall.RUSAGE_CHILDREN)-guard).Microseconds())/float64(b.N), "guard-µs/op")
}
