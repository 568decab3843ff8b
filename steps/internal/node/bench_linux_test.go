package node_test

import (
	"cmp"
	"testing"
	"time"
)

// BenchmarkNoChangeOver20Nodes measures whole runs of the real agent.
func BenchmarkNoChangeOver20Nodes(b *testing.B) {
	s := newSite(b)
	s.program = cmp.Or(*otherAgent, s.program)
	s.push(imageBlock(sleeper(b).Name) + lanBlock + nodeBlock("web", "count = 20", "memory = 64",
		block(`link "lan"`, "network = sysbox_network.lan.id", `ip = "10.72.0.${10 + count.index}/24"`, `aliases = ["web${count.index}"]`),
		block("route", `dst = "10.73.0.0/24"`, `via = "10.72.0.2"`),
		block("port", "target = 80", "published = 8000 + count.index", `exposure = "host"`)))
	s.succeeds("run", "--once")
	var cpu time.Duration
	for b.Loop() {
		agent := s.command("run", "--once", "--detailed-exitcode")
		if output, err := agent.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
		cpu += agent.ProcessState.UserTime() + agent.ProcessState.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "agent-cpu-ms/op")
}
