package retention_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/retention"
)

func TestADiskIsKeptForSevenDays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		disks, disk := retention.Store{Dir: filepath.Join(dir, "kept")}, filepath.Join(dir, "disk")
		if path, err := disks.Add(disk, "web.qcow2"); path != "" || err != nil {
			t.Fatalf("keeping no disk gave %q, %v", path, err)
		}
		if err := os.WriteFile(disk, []byte("data"), 0o600); err != nil {
			t.Fatal(err)
		}
		path, err := disks.Add(disk, "web.qcow2")
		if err != nil {
			t.Fatal(err)
		}
		notes := filepath.Join(disks.Dir, "notes")
		if err := os.WriteFile(notes, nil, 0o600); err != nil {
			t.Fatal(err)
		}

		time.Sleep(7*24*time.Hour - time.Second)
		if left, err := disks.Sweep(); err != nil || !slices.Equal(left, []string{path, notes}) {
			t.Fatalf("a second early, %q are left, %v", left, err)
		}
		time.Sleep(time.Second)
		if left, err := disks.Sweep(); err != nil || !slices.Equal(left, []string{notes}) {
			t.Fatalf("when due, %q are left, %v", left, err)
		}
		if _, err := os.Stat(path); !os.IsNotExist(err) {
			t.Fatalf("the disk is still there: %v", err)
		}
	})
}

func TestRetriesDoNotPileUpDisks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		disks, disk := retention.Store{Dir: filepath.Join(dir, "kept")}, filepath.Join(dir, "disk")
		keep := func(node string, halfMade bool) string {
			time.Sleep(time.Minute)
			if path := disks.Since(node, time.Now()); path != "" {
				t.Fatalf("%s is taken for a new disk", path)
			}
			if err := os.WriteFile(disk, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := disks.Add(disk, node+".ext4")
			path := disks.Since(node, time.Now())
			if err == nil && halfMade {
				path, err = disks.MarkIncomplete(path)
			}
			if err != nil {
				t.Fatal(err)
			}
			return path
		}
		want := []string{keep("web", false), keep("web", true), keep("db", true), keep("web", false)}
		keep("web", true)
		keep("web", true)
		want = append(want, keep("web", true))
		if left, err := disks.Sweep(); err != nil || !slices.Equal(left, want) {
			t.Fatalf("got %q, %v; want %q", left, err, want)
		}
	})
}
