package converge_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/converge"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			log.Panic(err)
		}
		return path
	}
	site := write("site.toml", fmt.Sprintf("[[file]]\nname = 'motd'\ndest = %q\ncontent = 'Hello'\n", filepath.Join(dir, "motd")))
	agent := converge.Agent{ConfigFile: write("agent.toml", ""), StateDir: filepath.Join(dir, "state")}

	// With a source in agent.toml, RunOnce takes the place of Apply, and Plan needs no file.
	ctx := context.Background()
	for _, report := range []*converge.Report{agent.Plan(ctx, site), agent.Apply(ctx, site), agent.Apply(ctx, site)} {
		for _, step := range report.Steps {
			fmt.Println(report.Status, step.Address, step.Result)
		}
	}
	// Output:
	// planned file.motd changed
	// converged file.motd changed
	// converged file.motd ok
}
