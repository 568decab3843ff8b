package config

import (
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// mistypedKeys finds the keys that are nearly the agent's own. Such a key would silently leave
// out a role, a ring or the limit on reboots. Hosts pass over it, since a later release may know it.
func mistypedKeys(files []hieradata.SurveyedFile) *diag.Collector {
	known := []string{
		"hpt::configs", "hpt::overrides", "hpt::on_failure", "hpt::prune_limit",
		"hpt::rollback", "hpt::lifeline", "hpt::probation", rollout.Key, disruption.Key,
	}
	diags := diag.NewCollector()
	for _, file := range files {
		for _, key := range file.Keys {
			if !strings.HasPrefix(strings.ToLower(key.Name), "hpt:") {
				continue
			}
			if meant := suggest.Closest(key.Name, known); meant != "" && meant != key.Name {
				diags.Report(posOf(key.Origin).Error(fmt.Sprintf("the agent does not read the Hiera key %q", key.Name), fmt.Sprintf("Did you mean %q?", meant)))
			}
		}
	}
	return diags
}
