package packaging_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestVersionsRiseInBothFormats(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "git", "dpkg", "rpm")
	script, err := filepath.Abs("version.sh")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	enter := "cd " + dir + "; export GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir) + " GIT_CONFIG_GLOBAL=/dev/null; "
	const commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -am next"
	before := sh(t, enter+script)
	for day, event := range []string{
		"git init -q; touch file; git add file; " + commit, commit, "git tag v1.0.0-rc1", commit,
		"git tag v1.0.0", "echo edit >file", commit + "; git tag nightly", commit + "; git tag v1.0.1",
	} {
		now := sh(t, fmt.Sprintf("%s export GIT_COMMITTER_DATE=2026-03-%02dT10:00:00Z; %s; %s", enter, day+1, event, script))
		sh(t, fmt.Sprintf(`dpkg --validate-version %[2]s; dpkg --compare-versions %[1]s lt %[2]s
			test "$(rpm --eval '%%{lua: print(rpm.vercmp("%[1]s", "%[2]s"))}')" = -1`, before, now))
		before = now
	}
	if before != "1.0.1" {
		t.Errorf("at the tag v1.0.1, the version is %s", before)
	}
}
