package config

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// checkPolicies reads the windows, leases and rings that any host's data has written out.
func checkPolicies(files []hieradata.SurveyedFile, diags *diag.Collector) {
	for _, file := range files {
		for _, key := range file.Keys {
			if err := checkPolicy(key); err != nil {
				diags.Report(hieraError(err))
			}
		}
	}
}

func checkPolicy(key hieradata.SurveyedKey) (err error) {
	if key.Name != disruption.Key && key.Name != rollout.Key {
		return nil
	}
	found, field := key.Literal(), ""
	switch {
	case !found.Found || found.Value.IsNull():
	case key.Name == disruption.Key:
		_, field, err = disruption.ParsePolicy(found.Value)
	default:
		_, field, err = rollout.ParsePolicy(found.Value)
	}
	// What a hash lacks may be interpolated, or merged in from another level.
	if err == nil || field == "" && found.Value.Type().IsObjectType() {
		return nil
	}
	return policyError(key.Name, found, field, err)
}
