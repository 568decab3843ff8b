package node_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/dockertest"
)

var appEnv = []string{"DB_PASSWORD=the-first-password"}

// databaseServer returns a stand-in for the image of postgres, which serves its data folder.
func databaseServer(t testing.TB) dockertest.Image {
	t.Helper()
	return dockertest.Load(t, dockertest.Recipe{
		Cmd:     []string{"httpd", "-f", "-h", "/var/lib/postgresql/data"},
		Scripts: map[string]string{"pg_isready": "nc 127.0.0.1 80 </dev/null"},
	})
}

// appConfig returns the first example of the manual, with images and a volume of the test's own.
func appConfig(t testing.TB, volume string, database dockertest.Image) string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/nodes.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```hcl\n")
	example, _, _ = strings.Cut(example, "```")
	return strings.NewReplacer("postgres:17", database.Name, "miniflux/miniflux:2.2.0", sleeper(t).Name, `"rows:`, `"`+volume+":").Replace(example)
}

func (s *site) addRows() {
	s.t.Helper()
	s.node("node.db").shows("echo precious >/var/lib/postgresql/data/rows; sync", "")
}

// wantRows has the app ask the database, by its name.
func (s *site) wantRows() {
	s.t.Helper()
	s.node("node.app").shows("wget -qO- http://db/rows", "precious")
}

// TestLabAndAppOnAHostThatRestarts adds the reboot.
func TestAppOfTheManualKeepsItsRows(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.env = appEnv
	first, second := databaseServer(t), databaseServer(t)
	broken := dockertest.Load(t, dockertest.Recipe{Cmd: []string{"false"}})
	s.push(appConfig(t, "hpt-test-"+rand.Text(), first))
	s.edit("site.hcl", `healthcheck { command = "pg_isready -h localhost" }`, block("healthcheck", `command = "pg_isready"`, `interval = "200ms"`))
	s.runs("create network.lan", "create node.db", "create node.app")
	s.addRows()

	s.edit("site.hcl", "{ POSTGRES_PASSWORD", `{ TZ = "UTC", POSTGRES_PASSWORD`)
	s.runs("replace node.db env")
	s.wantRows()

	s.edit("site.hcl", first.Name, second.Name)
	s.runs("replace node.db image")
	s.wantRows()

	good := s.node("node.db")
	s.edit("site.hcl", second.Name, broken.Name)
	s.rollsBack("the old one is back")
	equal(t, "the database", s.node("node.db").id, good.id)
	s.wantRows()

	s.edit("site.hcl", broken.Name, second.Name)
	s.edit("site.hcl", `"sysbox_node" "db"`, `"sysbox_node" "store"`)
	s.edit("site.hcl", "sysbox_node.db", "sysbox_node.store")
	s.runs("create node.store", "update node.app aliases", "remove node.db")
	s.node("node.app").shows("wget -qO- http://store/rows", "precious")
}
