package pkg

import (
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const rpmDatabase = "/var/lib/rpm/rpmdb.sqlite"

func TestDatabaseDigestFollowsContent(t *testing.T) {
	in(t, withDNF, func(t *testing.T, f fixture) {
		moveToDisk(t, f.Host)
		var last string
		after := func(script string, wantNew bool) {
			t.Helper()
			f.Sh(script, rpmDatabase)
			got := dnf{&system{host: f.Host.Host}}.databaseDigest()
			if got == "" || got != last != wantNew {
				t.Fatalf("after %s the digest is %q, and was %q", script, got, last)
			}
			last = got
		}
		after(`sqlite3 "$1" "insert into Name values ('a', 1, 0)"`, true)
		after(`touch "$1"; rpm --query --all`, false)

		awaitSettled(t, f.Host)
		version := func() string { return f.Sh(`stat -c '%i %s %z' "$1"`, rpmDatabase) }
		before := version()
		after(`rpm --query --all; rpm --query --all`, false)
		if version() != before {
			t.Error("a query has touched the database, so that each would have it read again")
		}
		// While others have the database open, or after a kill, a transaction stays in the log.
		after(`sqlite3 "$1" '.dbconfig no_ckpt_on_close on' 'update Name set hnum = 2'; test -s "$1-wal"`, true)
		if version() != before {
			t.Error("the write did not stay in the log, so it shows nothing")
		}
		after(`sqlite3 "$1" 'update Name set hnum = 3'`, true)

		after(`mkdir -p /usr/lib/sysimage/rpm; cp "$1" /usr/lib/sysimage/rpm`, true)
		after(`sqlite3 "$1" 'update Name set hnum = 4'`, true) // although the copy stays the same
	})
}

// moveToDisk puts the database on a file system whose change times count, which the container's root may not be.
func moveToDisk(t testing.TB, h *steptest.Host) {
	h.Sh(`mv /var/lib/rpm "$1"; ln -s "$1/rpm" /var/lib/rpm`, t.TempDir())
	h.InvalidateCache()
}

// awaitSettled waits until the database is old enough to be known by its change time.
func awaitSettled(t testing.TB, h *steptest.Host) {
	for {
		found, err := h.FS.Find(rpmDatabase)
		if err != nil {
			t.Fatal(err)
		}
		if h.FS.StatCache.MaySettle(found.Version) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// BenchmarkRPMDatabaseDigest has a database of 100 MB.
func BenchmarkRPMDatabaseDigest(b *testing.B) {
	if !testhost.Enter(b, testhost.Container) {
		return
	}
	h := steptest.NewHost(b)
	h.Sh(`rpmdb --dbpath /var/lib/rpm --initdb; sqlite3 "$1" 'insert into Packages values (1, randomblob(100e6))'`, rpmDatabase)
	moveToDisk(b, h)
	awaitSettled(b, h)
	digest := func(b *testing.B) {
		for b.Loop() {
			if (dnf{&system{host: h.Host}}).databaseDigest() == "" {
				b.Fatal("there is no digest")
			}
		}
	}
	dnf{&system{host: h.Host}}.databaseDigest()
	b.Run("unchanged", digest)
	h.FS.StatCache = nil
	b.Run("read", digest)
}
