package clone

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestACloneOfRootsIsHandedOver(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	s := newSite(t)
	library := s.repo.Sibling("library")
	library.Commit(files{"src/code": "1"})
	s.repo.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.Bare, "lib")
	shell(t, "useradd -m app; touch /srv/outside; ln -s /srv/outside "+s.repo.Work+"/link")
	s.repo.Commit(files{"d/f": "1", "private": "1"})
	s.Submodules = true
	expect := func(script, want string) {
		t.Helper()
		if got := shell(t, "cd "+s.Dest+"; "+script); got != want {
			t.Fatalf("%s printed %q, want %q", script, got, want)
		}
	}

	for dest, before := range map[string]string{
		"/srv/x/ours":   "true",
		"/srv/x/killed": "chown -hR app:app link private .gitmodules d/f d/. lib .git/HEAD .git/refs; chown root:root d/.env",
		"/srv/x/gits":   "cd ..; rm -r gits; git -c protocol.file.allow=always clone -q --recursive " + s.URL + " gits; touch gits/d/.env",
	} {
		s.Dest, s.User = dest, ""
		s.converges(step.Create)
		expect("chmod 600 private; touch d/.env; "+before, "")
		s.User = "app"
		s.repo.Commit(files{"d/f": dest})
		s.converges(step.Update)
		s.holds(files{"d/f": dest})
		expect("find . '(' -type d -o -links 1 ')' ! '(' -user app -group app ')'; find /srv/outside "+s.repo.Bare+" ! -user root", "./d/.env")
		expect("su app -c 'git status --porcelain; git fsck --no-dangling'", "?? d/.env")
	}

	// A rollback enforces the step as it was before it had a user.
	s.User, s.host.Fallback = "", true
	s.converges("")
	s.host.Fallback = false
	s.fails("belongs to app")

	s.User, s.Dest = "app", "/srv/x/another"
	shell(t, "git clone -q "+library.Bare+" "+s.Dest)
	s.fails("belongs to root")
	expect("find . ! -user root", "")
}
