package pkg

import "testing"

func TestHoldsWithApt(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		keepsHold(f, "apt-get -qy upgrade", "apt-mark unhold t-app")
		f.Expect("apt-mark showhold", "")
		f.Fails(&Package{Name: "awk", Hold: new(true)}, "virtual name")
	})
}

func TestHoldsWithDNF(t *testing.T) {
	in(t, withDNF, func(_ *testing.T, f fixture) {
		before := f.Sh("cat " + dnfConfig)
		keepsHold(f, "dnf -qy upgrade", "sed -i /t-app/d "+dnfConfig)
		f.Expect("cat "+dnfConfig, before)
	})
}

func keepsHold(f fixture, upgrade, release string) {
	f.repo.Publish(built{Name: "t-app", Version: "1-1"}, built{Name: "t-app", Version: "2-1"}, built{Name: "t-app", Version: "3-1"})
	app := &Package{Name: "t-app", Version: "1-1", Hold: new(true)}
	f.Converge(app, "create; version absent>1-1; hold false>true")
	f.Sh(release)
	f.Converge(app, "update; hold false>true")

	app.Version = "9"
	f.Fails(app, "version 9 of t-app")
	app.Version = "2-1"
	f.Converge(app, "update; version 1-1>2-1")
	f.Sh(upgrade)
	f.holds("t-app=2-1")
	f.prepare(app)
	f.quiet(app)

	f.Converge(&Package{Name: "t-app"}, "update; hold true>false")
	f.Converge(app, "update; hold false>true")
	f.Converge(f.Orphan(Kind(), app, false), "update; hold true>false")
	f.Converge(app, "update; hold false>true")
	f.Converge(f.Orphan(Kind(), app, true), "remove; version 2-1>absent; hold true>false")
	f.holds()
}

func TestOthersHoldIsReleasedOnlyWhenAsked(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.repo.Publish(built{Name: "t-app", Version: "1-1"})
		f.Converge(&Package{Name: "t-app", Hold: new(true)}, "create; version absent>installed; hold false>true")
		f.Sh("apt-mark unhold t-app")
		f.prepare(&Package{Name: "t-app"})
		f.Sh("apt-mark hold t-app")
		f.quiet(&Package{Name: "t-app"})
		f.Converge(&Package{Name: "t-app", Hold: new(false)}, "update; hold true>false")
		f.Expect("apt-mark showhold", "")
	})
}

func TestExcludesKeepTheRestOfTheConfig(t *testing.T) {
	for _, c := range []struct{ without, with string }{
		{"[main]\ngpgcheck=1\n", "[main]\nexcludepkgs=app\ngpgcheck=1\n"},
		{"[main]\r\nexclude=kernel* apple\r\nbest=1\r\n", "[main]\r\nexclude=kernel* apple app\r\nbest=1\r\n"},
		{"[main]\nexcludepkgs=a\n b\n[other]\nexclude=app\n", "[main]\nexcludepkgs=a\n b app\n[other]\nexclude=app\n"},
		{"[main]\n#exclude=app\n", "[main]\nexcludepkgs=app\n#exclude=app\n"},
	} {
		if got := withExclude(c.without, "app", true); got != c.with {
			t.Errorf("adding to %q gave %q, want %q", c.without, got, c.with)
		}
		if got := withExclude(c.with, "app", false); got != c.without {
			t.Errorf("taking from %q gave %q, want %q", c.with, got, c.without)
		}
	}
	if got, want := withExclude("[main]\nexclude=app\n  b,c\n", "app", false), "[main]\nexclude=\n  b,c\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
