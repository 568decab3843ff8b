// Write puts the benchmarks' workload into a folder, in every spelling, for
// profiling by hand. Applying one adds accounts: use a throwaway host.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
)

func main() {
	size := flag.Int("size", 1000, "the number of resources, a multiple of 100")
	root := flag.String("root", "/srv/bench", "the folder that the configs manage")
	out := flag.String("out", ".", "the folder to write the configs to")
	flag.Parse()
	if err := write(*out, *root, *size); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func write(out, root string, size int) error {
	w, err := workload.New(root, size)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	for _, config := range workload.Configs() {
		if err := os.WriteFile(filepath.Join(out, string(config)), []byte(w.Spell(config)), 0o644); err != nil {
			return err
		}
	}
	return nil
}
