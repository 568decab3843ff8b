package main

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/pkgtest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestAClosedWindowHoldsPackagesAndRemovalsButNoRevocation(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	s, repo := newWindowSite(t), pkgtest.Apt(t)
	repo.Publish(pkgtest.Package{Name: "t-tool", Version: "1"}, pkgtest.Package{Name: "t-db", Version: "1", Script: "useradd --system t-db"})
	ann := func(attributes string) string { return "[[user]]\nname = 'ann'\ndisruptive = true\n" + attributes }
	s.push(ann("groups = ['sudo']\n") + "[[file]]\ndest = '/etc/t-old'\ncontent = ''\nprune = true\ndisruptive = true\n")
	s.want("converged", false, false)

	s.setWindow(false)
	s.push(ann("groups = ['users']\n"))
	s.want("converged", false, false, "file./etc/t-old")
	wantPrinted(t, "id -Gn ann", "ann")

	// The file cannot be checked before the package has made its owner.
	s.push(ann("groups = []\n") + `[[package]]
name = "t-tool"
[[package]]
name = "t-db"
disruptive = true
[[file]]
dest = "/etc/t-db.key"
content = "key"
owner = "t-db"
`)
	s.want("converged", false, false, "package.t-db", "file./etc/t-db.key", "file./etc/t-old")
	wantPrinted(t, "echo /etc/t-*", "/etc/t-old /etc/t-tool.conf")
	s.setWindow(true)
	s.want("converged", false, false)
	wantPrinted(t, "echo /etc/t-*", "/etc/t-db.conf /etc/t-db.key /etc/t-tool.conf")

	s.push(ann("groups = []\n") + "[[file]]\ndest = '/etc/t-old'\ncontent = ''\nprune = true\ndisruptive = true\n")
	s.want("converged", false, false)
	s.setWindow(false)
	s.push(ann("groups = []\n"))
	s.want("converged", false, false, "file./etc/t-old")

	// By hand, there is no later run that could give a lease back.
	shell(t, `printf '[[file]]\ndest = "/etc/t-hand"\ncontent = ""\ndisruptive = true\n' >/srv/site/hand.toml`)
	wantHolds(t, succeed(t, "apply", "/srv/site/hand.toml").stdout, "it needs a lease")
	shell(t, "test ! -e /etc/t-hand")
}
