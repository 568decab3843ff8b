package firewall

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// listFile holds each rule as a line of JSON. It is how a run keeps the rules of steps
// that are paused, not pruned yet, or another config's.
const listFile = "/etc/hpt-firewall/rules.jsonl"

// rules holds rules by their ids.
type rules map[string]*Firewall

func (r rules) clone() rules { return maps.Clone(r) }

// A list is listFile as it was read.
type list struct {
	rules
	file step.TextFile
}

// readList passes over a damaged line, whose step writes it again.
func readList(host *step.Host) (list, error) {
	file, err := host.ReadTextFile(listFile)
	l := list{rules{}, file}
	for line := range strings.Lines(string(file.Data)) {
		rule := new(Firewall)
		if json.Unmarshal([]byte(line), rule) == nil && rule.Validate() == nil {
			l.rules[rule.id()] = rule
		}
	}
	return l, err
}

// set adds the work that stores a rule, or with nil removes it.
func (l list) set(todo *worklist.List, id string, rule *Firewall) {
	from, to := l.rules[id].String(), rule.String()
	if from == to {
		return
	}
	todo.Add(step.Diff{Field: "rule", From: from, To: to}, func(context.Context) error {
		changed := l.clone()
		changed[id] = rule
		var text strings.Builder
		for _, id := range slices.Sorted(maps.Keys(changed)) {
			if changed[id] != nil {
				text.WriteString(worklist.Encode(changed[id]) + "\n")
			}
		}
		if text.Len() == 0 {
			return todo.Host.Remove(l.file.Path)
		}
		return todo.Host.EditFile(l.file, []byte(text.String()), step.WriteOptions{})
	})
}
