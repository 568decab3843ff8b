package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// BenchmarkLongHistory measures the memory of a run on a repository of 20,000
// commits. The worst case is a host that must prove descent across all of them.
func BenchmarkLongHistory(b *testing.B) {
	const commits, limitMiB = 20_000, 150
	testhost.Need(b, "/usr/bin/time")
	for b.Loop() {
		repo, signer, dir := gittest.New(b), gittest.SSHSigner(b, "ed25519"), b.TempDir()
		server := gittest.HTTPS(b, repo)
		config := fmt.Sprintf("source = %q\n[auth]\ntoken_file = %q\nca_file = %q\n", server.URL, server.TokenFile, server.CAFile)
		verifying := config + "[verify]\nallowed_signers = 'keys'\n"
		gittest.Write(b, dir, map[string]string{"plain.toml": config, "verify.toml": verifying, "late.toml": verifying, "keys": signer.Allowed()})
		push := func(text string) {
			signer.Commit(repo, map[string]string{"site.toml": fmt.Sprintf("[[file]]\ndest = '%s/motd'\ncontent = %q\n", dir, text)})
		}
		measure := func(host, metric, text string) {
			kib, err := strconv.Atoi(shell(b, fmt.Sprintf("cd %s; rm -f motd; /usr/bin/time -f %%M -o kib %s run --once --config %[3]s.toml --state-dir %[3]s >/dev/null; cat kib",
				dir, testhost.Binary(b), host)))
			if motd, _ := os.ReadFile(dir + "/motd"); err != nil || string(motd) != text || kib >= limitMiB<<10 {
				b.Fatalf("%s, %s: wrote %q in %d KiB (%v), want %q in under %d MiB", host, metric, motd, kib, err, text, limitMiB)
			}
			b.ReportMetric(float64(kib)/1024, strings.Join([]string{host, metric, "MiB"}, "-"))
		}
		push("root")
		measure("late", "first", "root")
		repo.Grow(commits)
		push("first")
		measure("plain", "first", "first")
		measure("verify", "first", "first")
		repo.Grow(10)
		push("update")
		for _, host := range []string{"plain", "verify", "late"} {
			measure(host, "update", "update")
		}
	}
}
