package desired_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheEngineKnowsNeitherHCLNorHiera(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../engine").Output()
	if err != nil || !strings.Contains(string(deps), "/converge/internal/desired\n") {
		t.Fatalf("the engine does not import desired: %v\n%s", err, deps)
	}
	for _, forbidden := range []string{"hashicorp/hcl", "lyraproj/", "/hieradata", "/converge/internal/config\n"} {
		if strings.Contains(string(deps), forbidden) {
			t.Errorf("the engine depends on %s", forbidden)
		}
	}
}
