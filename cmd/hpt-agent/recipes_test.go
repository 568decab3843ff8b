package main

import (
	"maps"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/pkgtest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const firewallRecipe = "Add a firewall rule"

// Each recipe of the manual is followed block by block. They share one container, and so take turns.
func TestRecipes(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	tests := map[string]func(*recipeReader){
		"Offboard a person":                     offboard,
		"Go back to yesterday":                  goBack,
		"Hot-fix a host":                        hotFix,
		"Patch and reboot a cluster":            patchCluster,
		"Hold a package":                        holdPackage,
		"Run a migration once for each release": migrateOnce,
		"Rotate a secret":                       rotateSecret,
		"Rotate the source's token":             rotateToken,
		"Write a kind":                          writeKind,
	}
	for title := range recipes(t) {
		if tests[title] == nil && title != "Recipes" && title != firewallRecipe {
			t.Errorf("no test follows the recipe %q", title)
		}
	}
	for _, title := range slices.Sorted(maps.Keys(tests)) {
		t.Run(title, func(t *testing.T) { tests[title](readRecipe(t, title)) })
	}
}

func offboard(r *recipeReader) {
	r.follow(2)
	r.deploy()
	r.sh("test -s ~bob/.ssh/authorized_keys")
	session := exec.Command("runuser", "-u", "bob", "--", "sh", "-c", "echo; exec sleep 600")
	started, err := session.StdoutPipe()
	if err == nil {
		err = session.Start()
	}
	if err == nil {
		_, err = started.Read(make([]byte, 1))
	}
	if err != nil {
		r.Fatal(err)
	}

	r.follow(1)
	r.deploy()
	r.do(r.waiting)
	if session.Wait() == nil {
		r.Error("the session ran to its end")
	}
	wantPrinted(r.T, "test -s ~ann/.ssh/authorized_keys; test ! -e /home/bob/.ssh/authorized_keys; id -un bob 2>/dev/null || stat -c %U /home/bob", "root")
}

func goBack(r *recipeReader) {
	const greeting = "cut -d ' ' -f 1 ~/hpt-starter/hello.txt"
	for _, word := range []string{"Better", "Worse"} {
		r.sh("echo 'greeting: " + word + "' >data/common.yaml; touch " + word)
		r.deploy()
	}
	r.follow(1)
	wantPrinted(r.T, greeting, "Better")

	wantHolds(r.T, r.follow(1), "+greeting: Hello")
	r.deploy()
	r.sh("test ! -e Better")
	wantPrinted(r.T, greeting, "Better")

	r.follow(1)
	r.converge()
	wantPrinted(r.T, greeting, "Hello")
}

func hotFix(r *recipeReader) {
	r.follow(1)
	r.deploy()
	r.follow(1)
	r.sh("rm ~/hpt-starter/hello.txt")
	r.converge()
	wantPrinted(r.T, "test -e ~/hpt-starter/hello.txt; cat /etc/shop.conf", "workers = 16")

	r.follow(1)
	r.deploy()
	wantHolds(r.T, r.sh("hpt-agent status"), r.sh("git rev-parse --short=12 HEAD"), "out of workers")
	r.follow(1)
	r.converge().wantChanged(r)
	r.sh("echo drift >/etc/shop.conf")
	r.converge()
	wantPrinted(r.T, "cat /etc/shop.conf", "workers = 16")
}

// The container only notes who asks for a reboot. TestAnUpgradeGetsItsRebootInsideTheWindow makes a real one.
func patchCluster(r *recipeReader) {
	database, err := net.Listen("tcp", "localhost:5432")
	if err != nil {
		r.Fatal(err)
	}
	defer database.Close()
	packages := pkgtest.Apt(r)
	r.sh("dpkg -i " + packages.Build(pkgtest.Package{Name: "t-kernel", Version: "1"}))
	packages.Publish(pkgtest.Package{Name: "t-kernel", Version: "2", Script: "touch /run/reboot-required"})
	r.sh("ln -s . " + packages.Dir + "/stable-security; sed -i 's| \\./$| stable-security/|' " + packages.SourceFile)
	r.sh(`for host in db1 db2; do
		install -d /srv/$host; cp -p /etc/hpt-agent/agent.toml /etc/hpt-agent/token /srv/$host; sed -i s/app1/$host/ /srv/$host/agent.toml
	done`)
	gittest.Write(r, "/", map[string]string{"run/systemd/system/.keep": "", "usr/local/bin/systemd-run": "#!/bin/sh\necho >>/srv/reboots\n"})
	defer r.sh("rm -rf /run/systemd/system /run/reboot-required /usr/local/bin/systemd-run")
	want := func(host, reboots string, held ...string) {
		r.Helper()
		run := succeed(r, "run", "--once", "--set", "role=db", "--config", "/srv/"+host+"/agent.toml", "--state-dir", "/srv/"+host+"/state")
		if !slices.Equal(run.held(), held) {
			r.Fatalf("want %q held:\n%s", held, run.stdout)
		}
		wantPrinted(r.T, "touch /srv/reboots; wc -l </srv/reboots", reboots)
	}

	r.follow(2)
	// The page's own window is open for a test that runs on a Sunday night.
	const sunday = "Sun 02:00-05:00 UTC"
	closed := windowThat(false)
	r.sh("hpt-agent validate --set role=db")
	r.replace("data/roles/db.yaml", sunday, closed)
	r.do(r.pushing)
	want("db1", "0", "package.*")
	wantPrinted(r.T, "cat /etc/t-kernel.conf", "1")

	r.replace("data/roles/db.yaml", closed, sunday)
	r.follow(1)
	r.do(r.pushing)
	want("db1", "1")
	wantPrinted(r.T, "cat /etc/t-kernel.conf", "2")
	want("db2", "1", "reboot.patches")

	r.follow(1)
	want("db2", "2")
}

func holdPackage(r *recipeReader) {
	const upgraded = "apt-get -qq update >/dev/null 2>&1; apt-get -qqy upgrade >/dev/null 2>&1; cat /etc/haproxy.conf"
	pkgtest.Apt(r).Publish(pkgtest.Package{Name: "haproxy", Version: "2.6.12-1"},
		pkgtest.Package{Name: "haproxy", Version: "2.6.15-1"}, pkgtest.Package{Name: "haproxy", Version: "2.8.0-1"})
	for _, version := range []string{"2.6.12-1", "2.6.15-1", "2.8.0-1"} {
		r.follow(1)
		r.deploy()
		wantPrinted(r.T, upgraded, version)
	}
}

func migrateOnce(r *recipeReader) {
	gittest.Write(r, "/opt/shop", map[string]string{
		"1.4/migrate": "#!/bin/sh\necho 1.4 >>/srv/migrated\n",
		"1.5/migrate": "#!/bin/sh\ntest -e /srv/database-is-up && echo 1.5 >>/srv/migrated\n",
	})
	r.follow(3)
	r.deploy()
	r.converge()
	wantPrinted(r.T, "cat /srv/migrated", "1.4")

	r.follow(1)
	r.do(r.pushing)
	if run := agent(r, "run", "--once"); run.Status != converge.Failed {
		r.Fatal(run.stdout)
	}
	r.sh("touch /srv/database-is-up")
	r.converge()
	for _, releases := range [][2]string{{"1.5", "1.4"}, {"1.4", "1.5"}} {
		r.replace("data/common.yaml", releases[0], releases[1])
		r.deploy()
	}
	wantPrinted(r.T, "cat /srv/migrated", "1.4\n1.5")
}

func rotateSecret(r *recipeReader) {
	const secret = `new|&\1 secret`
	r.sh(`echo "shop::api_key: $(printf old | hpt-agent secret encrypt -R recipients)" >>data/common.yaml`)
	r.follow(1)
	r.deploy()
	r.secret = secret
	r.follow(1)
	if run := r.deploy(); strings.Contains(run.stdout+r.sh("git log -p -1"), "1 secret") {
		r.Error("the secret is in the report or the commit")
	}
	r.do(r.waiting)
	wantPrinted(r.T, "stat -c %a /etc/shop.key; cat /etc/shop.key", "600\n"+secret)
}

func rotateToken(r *recipeReader) {
	const token = "cat /etc/hpt-agent/token"
	r.add("data/common.yaml", "hpt::lifeline: 1s\n")
	r.deploy()
	encrypting := r.left[1]
	r.secret = "mistyped-token"
	r.follow(2)
	r.do(r.pushing)
	if run := agent(r, "run", "--once"); run.Status != converge.RolledBack {
		r.Fatal(run.stdout)
	}
	wantPrinted(r.T, token, firstToken)

	rotate := func(next string) {
		r.tokens.Store(next, true)
		r.secret = next
		r.do(encrypting)
		r.do(r.pushing)
	}
	r.replace("data/common.yaml", "hpt::lifeline: 1s\n", "")
	rotate("second-token")
	r.converge()
	r.do(r.waiting)
	r.tokens.Delete(firstToken)
	wantPrinted(r.T, token, "second-token")

	r.Log("The host misses the next change.")
	rotate("third-token")
	r.tokens.Delete("second-token")
	wantHolds(r.T, agent(r, "run", "--once").stdout, "wrong token")
	r.follow(1)
	r.do(r.waiting)
	wantPrinted(r.T, "stat -c %a /etc/hpt-agent/token; "+token, "600\nthird-token")
}

func writeKind(r *recipeReader) {
	const editor = "readlink /etc/alternatives/editor"
	r.sh(`touch /usr/bin/vim.basic /usr/bin/t-nano
		update-alternatives --install /usr/bin/editor editor /usr/bin/vim.basic 10
		update-alternatives --install /usr/bin/editor editor /usr/bin/t-nano 90`)
	wantHolds(r.T, r.follow(2), "alternative.editor will be changed")
	wantPrinted(r.T, editor, "/usr/bin/t-nano")
	r.sh("grep -q 'a generic name' hpt.schema.json")
	r.deploy().wantChanged(r, "alternative.editor")
	wantPrinted(r.T, editor, "/usr/bin/vim.basic")
	r.converge().wantChanged(r)
}
