package pkgtest

import (
	"strings"
	"testing"
)

// DNF makes the host pass for one of the Red Hat family, with an empty rpm
// database, and returns an empty repository that dnf uses.
func DNF(t testing.TB) *Repo {
	t.Helper()
	r := newRepo(t)
	r.SourceFile, r.KeyFile = "/etc/yum.repos.d/test.repo", "/usr/local/share/test.asc"
	r.build = r.buildRPM
	r.index = `createrepo_c -q --no-database .`
	r.sh(`gpg --export --armor >"$1"; rm /etc/os-release`, r.KeyFile)
	r.write("/etc/os-release", "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.4\"\n", 0o644)
	// Debian's rpm would keep its database in the home folder.
	r.write("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n", 0o644)
	r.write("/etc/dnf/vars/releasever", "9\n", 0o644)
	r.write(r.SourceFile, "[test]\nname=test\nbaseurl="+r.URL+"\ngpgcheck=1\ngpgkey=file://"+r.KeyFile+"\n", 0o644)
	// These settings change what dnf prints, and the agent must not mind.
	r.sh(`printf 'color=always\ndebuglevel=0\n' >>/etc/dnf/dnf.conf`)
	r.sh("rpmdb --initdb")
	r.Publish()
	return r
}

func (r *Repo) buildRPM(p Package) string {
	r.t.Helper()
	dir := r.t.TempDir()
	epoch, rest, found := strings.Cut(p.Version, ":")
	if !found {
		epoch, rest = "", p.Version
	}
	version, release, _ := strings.Cut(rest, "-")
	config := "/etc/" + p.Name + ".conf"
	spec := field("Name", p.Name) + field("Epoch", epoch) + field("Version", version) + field("Release", release) +
		field("Requires", p.Depends) + field("Provides", p.Provides) + field("Obsoletes", p.Replaces) +
		"Summary: test\nLicense: none\nBuildArch: noarch\nAutoReqProv: no\n%description\ntest\n" +
		"%install\nmkdir -p %{buildroot}/etc\necho " + p.Version + " >%{buildroot}" + config + "\n" +
		"%files\n%config(noreplace) " + config + "\n"
	if p.Script != "" {
		// No package provides /bin/sh here, so the script cannot name it.
		spec += "%post -p <lua>\nos.execute([[" + p.Script + "]])\n"
	}
	r.write(dir+"/spec", spec, 0o644)
	file := dir + "/RPMS/noarch/" + p.Name + "-" + rest + ".noarch.rpm"
	r.sh(`rpmbuild --quiet -bb -D "_topdir $1" -D '__os_install_post %{nil}' "$1/spec"
		rpmsign --addsign -D '_gpg_name test@example.com' -D '__gpg /usr/bin/gpg' "$2"`, dir, file)
	return file
}
