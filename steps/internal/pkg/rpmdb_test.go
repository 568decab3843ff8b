package pkg

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// fillNames makes the tables as large as on a host with 1,000 packages.
const fillNames = `with recursive n(i) as (select 1 union all select i+1 from n where i < 1000)
	insert into Name select 'package-with-a-name-' || i, i, 0 from n;
	insert into Sha1header select hex(randomblob(20)), hnum, 0 from Name`

func TestDatabaseDigestFollowsContent(t *testing.T) {
	in(t, withDNF, func(t *testing.T, f fixture) {
		const database = "/var/lib/rpm/rpmdb.sqlite"
		digest := func(sql string) string {
			f.Sh(`sqlite3 "$1" "$2"`, database, sql)
			return dnf{&system{host: f.Host.Host}}.databaseDigest()
		}
		seen := map[string]bool{"": true}
		for _, sql := range []string{
			fillNames,
			"update Name set hnum = 2001 where hnum = 1",
			"update Name set hnum = 2002 where hnum = 500",
			"update Sha1header set key = lower(key) where hnum = 1000",
		} {
			got := digest(sql)
			if seen[got] {
				t.Fatalf("no new digest after %s", sql)
			}
			seen[got] = true
		}
		f.Sh("touch " + database)
		if !seen[digest("select 1")] {
			t.Fatal("the digest changed although the content did not")
		}

		f.Sh("mkdir -p /usr/lib/sysimage/rpm; cp " + database + " /usr/lib/sysimage/rpm")
		if before := digest("select 1"); before == "" || before == digest("update Name set hnum = 2003 where hnum = 7") {
			t.Fatal("a copy of the database that rpm does not use hides a change")
		}

		whole, err := os.ReadFile(database)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := digestTables(bytes.NewReader(whole[:len(whole)/2]), "Name", "Sha1header"); err == nil {
			t.Fatal("half a database has a digest")
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			damaged := bytes.Clone(whole)
			for range 2000 {
				damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			}
			_, _ = digestTables(bytes.NewReader(damaged), "Name", "Sha1header") // must end, and not panic
		}
	})
}

func BenchmarkRPMDatabaseDigest(b *testing.B) {
	if !testhost.Enter(b, testhost.Container) {
		return
	}
	h := steptest.NewHost(b)
	h.Sh(`rpmdb --dbpath /var/lib/rpm --initdb; sqlite3 /var/lib/rpm/rpmdb.sqlite "$1"`, fillNames)
	for b.Loop() {
		if (dnf{&system{host: h.Host}}).databaseDigest() == "" {
			b.Fatal("there is no digest")
		}
	}
}
