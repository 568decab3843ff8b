package archive

import (
	"os"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// deploy changes the folder app with a script, packs it, and converges.
func deploy(t *testing.T, h *steptest.Host, a *Archive, script string) {
	t.Helper()
	h.Sh("umask 022; mkdir -p app; (cd app; " + script + "); tar -cf src app")
	h.Warnings = nil
	if _, err := h.Take(t.Context(), a, step.Turn{}); err != nil {
		t.Fatal(err)
	}
}

func TestANewVersionCarriesOverWhatWasAdded(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	deploy(t, h, a, "mkdir uploads cache gone; echo 1 | tee gone/f cache/seed >run")
	const look = "cd out/app; find uploads/* data empty link pipe cache/mine caf* -printf '%p %y %m %l\n'; stat -c %i uploads/big"
	h.Sh(`cd out/app; truncate -s 65M uploads/big; mkdir -p data/deep empty; echo a | tee data/deep/f "$(printf 'caf\351\nx')" >cache/mine
		chmod 4750 cache/mine; chmod 2710 data; chmod 500 data/deep; ln -s /nowhere link; mkfifo pipe`)
	t.Cleanup(func() { _ = os.Chmod(a.Dest+"/data/deep", 0o700) })
	before := h.Sh(look)
	log, err := os.Create(a.Dest + "/log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()

	deploy(t, h, a, "rm -r cache gone; echo 2 >run")
	if _, err := log.WriteString("still open"); err != nil || h.Warnings != nil {
		t.Fatal(err, h.Warnings)
	}
	h.Expect(look, before)
	h.Expect("cd out/app; cat run log; test ! -e gone -a ! -e cache/seed; find . -type f -links +1", "2\nstill open")
	deploy(t, h, a, "echo 3 >run")
	h.Expect(look, before)
	h.Expect("ls -A out; test ! -e backups", "app")
}

func TestANewVersionKeepsACopyOfWhatItDisplaces(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	deploy(t, h, a, "echo 1 | tee conf dropped db >same; ln -s conf link")
	// The first edit changes neither the size nor the time.
	h.Sh(`cd out/app; echo X >conf; touch -r ../../app/conf conf; echo edited >dropped; ln -sf theirs link; echo 2 >same
		truncate -s 65M db; echo added >taken; echo file >folder; mkdir store; echo inside >store/f`)
	deploy(t, h, a, "rm dropped; mkdir folder; echo 2 | tee conf same taken folder/f >store")
	h.Expect("diff -r -x .hpt-archive app out/app; cd backups$PWD/out/app; ls | xargs; cat conf/* dropped/* folder/* store/f/* taken/* link/*",
		"conf dropped folder link store taken\nX\nedited\nfile\ninside\nadded\ntheirs")
	h.Expect("stat -c %s out/.hpt-kept/app/db/*; stat -c %a out/.hpt-kept", "68157440\n700")
	if len(h.Warnings) != 2 {
		t.Fatalf("got warnings %q, want one for the backups and one for db", h.Warnings)
	}
}

func TestAFolderThatTheFirstReleaseUnpacked(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	h.Sh(`umask 022; mkdir -p out/app/bin; cd out/app; echo 1 | tee bin/run conf quick >private; ln -s conf link; ln -s conf moved
		touch -h -d @1000 * bin/run
		{ printf '{"dest":"%s","sha256":"0","strip":1}\n' "$PWD"; printf '"%s" 2 1000\n' bin/run conf private; printf '"%s" %s\n' bin d link L moved L quick "2 2000"; } >.hpt-archive
		touch -d @2000.1 .hpt-archive; touch -d @2000.5 quick
		echo edited >conf; ln -sf other moved; chmod 600 private; echo added >bin/mine`)
	deploy(t, h, a, "echo 2 | tee conf quick >private")
	h.Expect("ls backups$PWD/out/app | xargs; cd out/app; find . -mindepth 1 -printf '%P %m\n' | sort | xargs",
		"conf moved quick\n.hpt-archive 600 bin 755 bin/mine 644 conf 644 private 600 quick 644")
}

func TestOwnersSurviveANewVersion(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	a := newArchive(h)
	deploy(t, h, a, "mkdir uploads; echo 1 | tee env >run")
	h.Sh(`cd out/app; mkdir data; touch data/f uploads/f; chown -R daemon:adm data uploads; setfacl -m u:bin:rx -m d:u:bin:r data
		chgrp adm env; chmod 600 env; setfacl -m u:bin:r env`)
	const look = "cd out/app; getfacl -R data uploads env"
	before := h.Sh(look)
	deploy(t, h, a, "echo 2 | tee env >run")
	h.Expect(look, before)

	a.User = "sys"
	h.Sh("echo edited >out/app/run")
	h.Fails(a, `would undo the edits to "run"`)
	h.Sh("rm out/app/run")
	h.Converge(a, `update; user >sys; added "data/f" and 1 more>kept`)
	h.Expect("cd out/app; stat -c %U:%G . run env uploads data/f | xargs", "sys:root sys:root sys:adm daemon:adm daemon:adm")
}
