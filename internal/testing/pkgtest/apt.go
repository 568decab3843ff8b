package pkgtest

import (
	"strings"
	"testing"
)

// Apt returns an empty repository that is among the host's apt sources.
func Apt(t testing.TB) *Repo {
	t.Helper()
	r := newRepo(t)
	r.SourceFile, r.KeyFile = "/etc/apt/sources.list.d/test.list", "/usr/local/share/test.gpg"
	r.build = r.buildDeb
	r.index = `rm -f Release InRelease; apt-ftparchive packages . >Packages
		apt-ftparchive release . | gpg --clearsign >new; mv new InRelease`
	r.sh(`gpg --export >"$1"`, r.KeyFile)
	r.write(r.SourceFile, "deb [signed-by="+r.KeyFile+"] "+r.URL+" ./\n", 0o644)
	t.Cleanup(func() { r.sh(`rm -f "$@"`, r.SourceFile, r.KeyFile) })
	r.Publish()
	return r
}

func (r *Repo) buildDeb(p Package) string {
	r.t.Helper()
	dir := r.t.TempDir()
	config := "/etc/" + p.Name + ".conf"
	r.write(dir+"/tree"+config, p.Version+"\n", 0o644)
	r.write(dir+"/tree/usr/share/"+p.Name, "", 0o644)
	r.write(dir+"/tree/DEBIAN/conffiles", config+"\n", 0o644)
	r.write(dir+"/tree/DEBIAN/postinst", "#!/bin/sh -e\n"+p.Script+"\n", 0o755)
	r.write(dir+"/tree/DEBIAN/control", field("Package", p.Name)+field("Version", p.Version)+
		field("Depends", p.Depends)+field("Provides", p.Provides)+field("Conflicts", p.Replaces)+
		"Architecture: all\nMaintainer: test\nDescription: test\n", 0o644)
	file := dir + "/" + p.Name + "_" + strings.ReplaceAll(p.Version, ":", "_") + ".deb"
	r.sh(`dpkg-deb -Zgzip --build "$1" "$2"`, dir+"/tree", file)
	return file
}
