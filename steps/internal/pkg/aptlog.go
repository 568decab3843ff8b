package pkg

import (
	"context"
	"os"
	"strings"
)

// runLogged is runLocked for a command that runs packages' scripts. apt copies what they
// print to its term.log only from a terminal of its own, which aptGet does not allow.
func (a apt) runLogged(ctx context.Context, argv ...string) error {
	c := command(argv)
	path := a.terminalLog(ctx)
	// A host that keeps no such log, or has no room for it, still gets its packages.
	if log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640); err == nil {
		defer log.Close()
		c.Log = log
	}
	return a.runLockedCommand(ctx, c)
}

// terminalLog returns "" if apt is set up to keep none.
func (a apt) terminalLog(ctx context.Context) string {
	assignment, _ := a.readOutput(ctx, nil, "apt-config", "shell", "LOG", "Dir::Log::Terminal/f")
	quoted := strings.TrimSuffix(strings.TrimPrefix(assignment, "LOG='"), "'\n")
	return strings.ReplaceAll(quoted, `'\''`, "'")
}
