package pkg

import "testing"

// outdate installs five packages, and publishes a newer version of each. One is pinned, one is
// held, and the newer t-tied needs the newer t-pinned.
func outdate(f fixture, tied string) {
	f.repo.Publish(built{Name: "t-app", Version: "1-1", Depends: "t-lib"}, built{Name: "t-lib", Version: "1-1"},
		built{Name: "t-pinned", Version: "1-1"}, built{Name: "t-held", Version: "1-1"}, built{Name: "t-tied", Version: "1-1"})
	pinned := &Package{Name: "t-pinned", Version: "1-1"}
	if err := f.batch(&Package{Name: "t-app"}, pinned, &Package{Name: "t-held", Hold: new(true)}, &Package{Name: "t-tied"}); err != nil {
		f.t.Fatal(err)
	}
	f.Declare(pinned)
	f.repo.Publish(built{Name: "t-app", Version: "2-1", Depends: "t-lib, t-new"}, built{Name: "t-lib", Version: "2-1"}, built{Name: "t-new", Version: "1-1"},
		built{Name: "t-pinned", Version: "2-1"}, built{Name: "t-held", Version: "2-1"})
	if tied != "" {
		f.repo.Publish(built{Name: "t-tied", Version: "2-1", Depends: tied})
	}
}

func upgradesSecurityThenAll(f fixture) {
	f.anHourPasses()
	all := &Package{Name: "*", State: "latest", Security: true}
	f.prepare(all)
	f.Converge(all, "update; t-lib 1-1>2-1")
	f.holds("t-app=1-1", "t-held=1-1", "t-lib=2-1", "t-pinned=1-1", "t-tied=1-1")

	all.Security = false
	f.Converge(all, "update; t-app 1-1>2-1")
	f.holds("t-app=2-1", "t-held=1-1", "t-lib=2-1", "t-new=1-1", "t-pinned=1-1", "t-tied=1-1")
	f.prepare(all)
	f.quiet(all)
}

func TestHostUpgradeWithApt(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		outdate(f, "t-pinned (>= 2)")
		// The fix is in the security suite, and a still newer version is not.
		f.Sh(`mkdir -p /tmp/security; cd /tmp/security; suite=dists/test-security/main/binary-amd64; mkdir -p $suite
			cp "$1" .; apt-ftparchive packages . >$suite/Packages
			echo 'deb [trusted=yes] file:/tmp/security test-security main' >/etc/apt/sources.list.d/security.list`,
			f.repo.Build(built{Name: "t-lib", Version: "1-2"}))
		upgradesSecurityThenAll(f)
		f.Expect("apt-mark showauto | grep ^t-", "t-lib\nt-new")
	})
}

func TestHostUpgradeWithDNF(t *testing.T) {
	in(t, withDNF, func(_ *testing.T, f fixture) {
		outdate(f, "")
		f.Sh(`cat >updateinfo.xml <<END
<updates><update type="security" status="final"><id>TEST-1</id><title>test</title><pkglist><collection>
<package name="t-lib" epoch="0" version="2" release="1" arch="noarch"><filename>t-lib-2-1.noarch.rpm</filename></package>
</collection></pkglist></update></updates>
END
			modifyrepo_c updateinfo.xml "$1/repodata"`, f.repo.Dir)
		upgradesSecurityThenAll(f)
	})
}
