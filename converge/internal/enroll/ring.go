package enroll

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// ringKey is the name in the scope by which a host chooses its ring.
const ringKey = "ring"

// checkRing refuses a ring that the repository does not have. The host would silently fall
// into another, or take every commit at once. Hiera data that cannot be read is left to the
// first run, since the next commit may mend it.
func checkRing(tree runenv.Tree, scope hieradata.Scope) (warnings []string, err error) {
	value, set := scope.Vars[ringKey]
	if value, _ = value.Unmark(); !set || value.IsNull() || value.Type() != cty.String {
		return nil, nil
	}
	named, ring := value.AsString(), ""
	var unselected error
	if _, err := fs.Stat(tree.FS, "hiera.yaml"); err == nil {
		hiera, err := hieradata.Open(hieradata.Options{FS: tree.FS, Config: "hiera.yaml", Scope: scope, Offline: true})
		if err != nil {
			return []string{"cannot check the ring: " + err.Error()}, nil
		}
		policy, err := config.ReadRollout(hiera)
		if err != nil {
			return []string{"cannot check the ring: " + err.Error()}, nil
		}
		ring = policy.Ring
		for _, warning := range hiera.CheckScope() {
			if about, ok := errors.AsType[*hieradata.UnselectedError](warning); ok && about.Name == ringKey {
				unselected = warning
			}
		}
	}
	switch {
	case ring == named:
		return nil, nil
	case unselected != nil:
		return nil, fmt.Errorf("revision %.12s has no ring %q: %w", tree.Revision, named, unselected)
	case ring == "":
		return []string{fmt.Sprintf("ring = %q is set, but revision %.12s puts this host in no ring", named, tree.Revision)}, nil
	}
	return []string{fmt.Sprintf("ring = %q is set, but revision %.12s puts this host in ring %q", named, tree.Revision, ring)}, nil
}
