package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// An exampleServer is examples/server as a user would fill it in, with the
// servers that it pulls from.
type exampleServer struct {
	repo *gittest.Repo
	run  []string
	// dir holds the keys.
	dir string
	// curl fetches the site, and checks its certificate.
	curl string
	// leaver is the text of the second admin's entry.
	leaver string
}

const serverSource = "/srv/fleet.git"

// serverSupplies makes keys, and in www an app's releases and a vendor's signed repository.
const serverSupplies = `
ssh-keygen -q -t ed25519 -N '' -f login
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=www.example.com -keyout web.key -out web.crt

mkdir -p app-1.0/public app-1.0/bin www/dists/stable/main/binary-amd64 deb/DEBIAN deb/usr/share
echo "the app's page" >app-1.0/public/index.html
cat >app-1.0/bin/migrate <<'END'
#!/bin/sh -e
value() { sed -n "s/^$1 *= *//p" "$config"; }
config=$1
PGPASSWORD=$(value password) psql -h "$(value host)" -U "$(value user)" "$(value name)" -v ON_ERROR_STOP=1 \
	-c 'CREATE TABLE IF NOT EXISTS migrations (at timestamp); INSERT INTO migrations VALUES (now())'
END
chmod 755 app-1.0/bin/migrate
tar -czf www/app.tar.gz app-1.0
touch app-1.0/public/news
tar -czf www/next.tar.gz app-1.0

echo 'from the vendor' >deb/usr/share/vendor-tool
printf 'Package: vendor-tool\nVersion: 1\nArchitecture: all\nMaintainer: test <test@example.com>\nDescription: test\n' >deb/DEBIAN/control
dpkg-deb -Zgzip --build deb www/vendor-tool.deb
export GNUPGHOME="$PWD/gnupg"
mkdir -m 700 gnupg
gpg --batch --passphrase '' --quick-generate-key test@example.com ed25519
gpg --export --armor >vendor.asc
cd www
apt-ftparchive packages . >dists/stable/main/binary-amd64/Packages
apt-ftparchive -o APT::FTPArchive::Release::Suite=stable release dists/stable | gpg --clearsign >../InRelease
mv ../InRelease dists/stable
gpgconf --kill gpg-agent
`

func newExampleServer(t *testing.T) *exampleServer {
	shell(t, "mv /usr/lib/postgresql/postgresql-generator /usr/lib/systemd/system-generators; systemctl daemon-reload")
	s := &exampleServer{repo: gittest.New(t), dir: t.TempDir()}
	// The source must be there after a reboot too.
	shell(t, "ln -s "+s.repo.Bare+" "+serverSource)
	s.run = []string{"run", "--once", "--source", serverSource}
	s.curl = "curl -sS --cacert " + s.dir + "/web.crt --resolve www.example.com:443:127.0.0.1 https://www.example.com/"
	in := func(script string) string { return shell(t, "cd "+s.dir+"\n"+script) }
	in(serverSupplies)
	www := httptest.NewServer(http.FileServer(http.Dir(s.dir + "/www")))
	t.Cleanup(www.Close)

	keys := fmt.Sprintf("keys: [%q]\n", in("cat login.pub"))
	s.leaver = "  leaver:\n    uid: 2002\n    " + keys
	copyExample(t, "server", s.repo)
	fill := func(file string, pairs ...string) {
		text := shell(t, "cat "+s.repo.Work+"/"+file) + "\n"
		gittest.Write(t, s.repo.Work, map[string]string{file: strings.NewReplacer(pairs...).Replace(text)})
	}
	fill("data/common.yaml",
		"keys: []\n", keys+s.leaver,
		"apt::repositories: {}", fmt.Sprintf("apt::repositories: {vendor: {url: %q, suite: stable, key: %q}}", www.URL, in("cat vendor.asc")+"\n"),
		"apt::held: {}", `apt::held: {vendor-tool: "1"}`)
	fill("data/roles/web.yaml",
		"https://releases.example.com/app-1.0.tar.gz", www.URL+"/app.tar.gz",
		strings.Repeat("0", 64), in("sha256sum www/app.tar.gz")[:64],
		"REPLACE_WITH_PEM", fmt.Sprintf("%q", in("cat web.crt")+"\n"))
	fill("data/roles/web.eyaml", "REPLACE_WITH_ENC", in(testhost.Binary(t)+" secret encrypt -R /etc/ssh/ssh_host_ed25519_key.pub <web.key"))
	s.repo.Commit(nil)
	gittest.Write(t, "/etc/hpt-agent/facts.d", map[string]string{"role.yaml": "role: web\n"})
	return s
}

// login returns the start of a command that runs over SSH.
func (s *exampleServer) login(user string) string {
	return "ssh -q -i " + s.dir + "/login -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null " + user + "@127.0.0.1 "
}
