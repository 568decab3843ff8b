package enroll

import (
	"errors"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// checkScope warns of each value, such as a mistyped role, that selects no data file.
// The ring is left to checkRing.
func checkScope(tree runenv.Tree, scope hieradata.Scope) (warnings []string) {
	hiera, err := hieradata.Open(hieradata.Options{FS: tree.FS, Config: "hiera.yaml", Scope: scope, Offline: true})
	if err != nil {
		return nil // there is no hiera.yaml, or the first run reports its fault
	}
	for _, warning := range hiera.CheckScope() {
		if about, ok := errors.AsType[*hieradata.UnselectedError](warning); ok && about.Name != ringKey {
			warnings = append(warnings, warning.Error())
		}
	}
	return warnings
}
