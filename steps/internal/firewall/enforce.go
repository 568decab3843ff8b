package firewall

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

const (
	rulesetFile = "/etc/hpt-firewall/ruleset.nft"
	unitName    = "hpt-firewall.service"
	unitFile    = "/etc/systemd/system/" + unitName
	// loadedKey is the memo of the last text that was loaded, and what the kernel made of it.
	loadedKey = "loaded"
)

// unit needs only nft, so the rules are there at boot whatever has become of the agent.
// It follows each start and reload of nftables.service, which may flush the ruleset.
const unit = `# hpt-agent writes this file for its firewall steps.
[Unit]
Description=The firewall that hpt-agent keeps
DefaultDependencies=no
Wants=network-pre.target
Before=network-pre.target
After=nftables.service
PartOf=nftables.service
ReloadPropagatedFrom=nftables.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=nft -f ` + rulesetFile + `
ExecReload=nft -f ` + rulesetFile + `

[Install]
WantedBy=sysinit.target nftables.service
`

func unitLinks() []string {
	return []string{"/etc/systemd/system/sysinit.target.wants/" + unitName, "/etc/systemd/system/nftables.service.wants/" + unitName}
}

// A guard may refuse rules that are new to the host.
type guard func(context.Context, *step.Host, rules) error

// enforce adds the work that puts the rules in the kernel, and then in the files that a
// boot loads. So no text that the kernel refuses reaches a file.
func (r rules) enforce(ctx context.Context, todo *worklist.List, memo step.Memo, guard guard) error {
	host, text := todo.Host, r.ruleset()
	file, err := host.ReadTextFile(rulesetFile)
	if err != nil {
		return err
	}
	live, err := digestOfTable()
	if err != nil {
		return err
	}
	// What was in force before is no new risk, and must come back after a flush.
	isNew := string(file.Data) != text && !strings.HasPrefix(memo.Get(loadedKey), loadedNote(text, ""))
	if isNew && guard != nil {
		if err := guard(ctx, host, r); err != nil {
			return err
		}
	}
	isLoaded := text == "" && live == "" || memo.Get(loadedKey) == loadedNote(text, live) && text != ""
	monitor(host, isLoaded && text != "", live)
	if !isLoaded {
		if _, err := host.Proc.Find(proc.Command{Argv: []string{"nft"}}); err != nil {
			return step.Missing("the program nft", "add a package step for nftables")
		}
		diff := step.Diff{Field: "ruleset", From: "different", To: "as declared"}
		if live == "" {
			diff.From = "absent"
		}
		todo.Add(diff, func(ctx context.Context) error { return load(ctx, host, memo, text) })
	}
	todo.File(file, text)
	return keepUnit(todo, text != "")
}

func loadedNote(text, digest string) string {
	return fmt.Sprintf("%x %s", sha256.Sum256([]byte(text)), digest)
}

func load(ctx context.Context, host *step.Host, memo step.Memo, text string) error {
	input := text
	if text == "" {
		input = deleteTable
	}
	if _, err := worklist.Run(ctx, host, proc.Command{Argv: []string{"nft", "-f", "-"}, Stdin: strings.NewReader(input)}); err != nil {
		return fmt.Errorf("cannot load the rules: %w", err)
	}
	live, err := digestOfTable()
	if err != nil {
		return err
	}
	return memo.Set(loadedKey, loadedNote(text, live))
}

// monitor has the daemon notice a flush between runs.
func monitor(host *step.Host, wanted bool, digest string) {
	switch {
	case host.Monitor == nil:
	case wanted:
		host.Monitor(tableName, func() bool {
			live, err := digestOfTable()
			return err != nil || live == digest // an error is left for the next run to report
		})
	default:
		host.Monitor(tableName, nil)
	}
}

func keepUnit(todo *worklist.List, wanted bool) error {
	host, before := todo.Host, len(todo.Diffs)
	text := ""
	if wanted {
		text = unit
	}
	if err := todo.FileAt(unitFile, text); err != nil {
		return err
	}
	for _, link := range unitLinks() {
		target, err := host.FS.Readlink(link)
		switch {
		case err != nil && !hostfs.IsAbsent(err):
			return err
		case wanted && target != unitFile:
			todo.Add(step.Diff{Field: link, From: target, To: unitFile}, func(context.Context) error { return host.Symlink(link, unitFile) })
		case !wanted && target != "":
			todo.Add(step.Diff{Field: link, From: target, To: "absent"}, func(context.Context) error { return host.Remove(link) })
		}
	}
	// Only an active unit follows a reload of nftables.service.
	if wanted && len(todo.Diffs) > before && proc.SystemdRuns() {
		todo.Then(func(ctx context.Context) error {
			_, err := worklist.Run(ctx, host, proc.Command{Argv: []string{"systemctl", "start", unitName}})
			return err
		})
	}
	return nil
}
