package crashtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// runOffline makes a run that can only go on with the revision that the host enforces.
func (s *site) runOffline(t *testing.T, judge func(call) verdict) {
	must(t, os.RemoveAll(s.repo+"/refs/heads/main"))
	s.run(t, judge)
}

// fillAtPoints plays a story once for each of count points. From that call of the
// run on, full judges. free ends that.
func (s *site) fillAtPoints(t *testing.T, count int, folder string, full func(call) verdict, free func()) {
	suits := func(c call) bool { return c.in(folder) && needsRoom(c) }
	random := rand.New(rand.NewPCG(9, uint64(count)))
	failed, inRollback := 0, 0
	for _, point := range s.pick(random, s.rehearse(t), testhost.Rounds(count), suits) {
		t.Run(fmt.Sprint(point), func(t *testing.T) {
			s.rewind(t)
			var made course
			judge := func(c call) verdict {
				if len(made) <= point {
					made = append(made, c)
				}
				if len(made) > point && c.in(folder) {
					return full(c)
				}
				return proceed
			}
			r := s.run(t, judge)
			defer logIfFailed(t, made)
			if strings.Contains(r.text, "no space left on device") {
				if failed++; s.phaseOf(made) == rollingBack {
					inRollback++
				}
			}
			s.wantWhole(t)
			if r.Status == "" {
				t.Fatal("the agent printed no report")
			}
			if point%2 == 0 {
				s.runOffline(t, judge)
				s.wantWhole(t)
			}
			free()
			if r.Rollback.Cause != "step" {
				s.wantRecovery(t)
				return
			}
			// The disk made the revision fail. This stands for the minute until its next try.
			s.runOffline(t, nil)
			s.wantRecovery(t, "--retry")
		})
	}
	t.Logf("%d runs found the disk full, %d of them first in the rollback", failed, inRollback)
	if testing.Short() {
		return // only some points were asked for
	}
	if failed == 0 || s.name == rollback.name && folder == s.host && inRollback == 0 {
		t.Error("that is too few to show anything")
	}
}

// onEachDisk plays three stories, and any more, with the state, and then the managed files, on the disk
// that fills.
func onEachDisk(t *testing.T, elsewhere func(*testing.T) string, play func(t *testing.T, s *site, folder string), more ...story) {
	for _, story := range append([]story{firstRun, update, rollback}, more...) {
		t.Run(story.name+"/state", func(t *testing.T) {
			s := siteIn(elsewhere(t), story)
			s.state = memoryDir(t) + "/state"
			play(t, s.open(t), s.state)
		})
		t.Run(story.name+"/files", func(t *testing.T) {
			s := siteIn(elsewhere(t), story)
			s.host = memoryDir(t) + "/host"
			play(t, s.open(t), s.host)
		})
	}
}

// refuse fails more than a tmpfs would: some file systems need room to rename, to sync
// or to overwrite.
func refuse(c call) verdict {
	if !needsRoom(c) {
		return proceed
	}
	return noRoom
}

func needsRoom(c call) bool { return !c.byCommand && c.effect != removes && c.effect != alters }

func TestNoRoomForAnyCallLosesNothing(t *testing.T) {
	t.Parallel()
	onEachDisk(t, memoryDir, func(t *testing.T, s *site, folder string) {
		s.fillAtPoints(t, 9, folder, refuse, func() {})
	}, groupUpdate)
}

func TestARollbackThatAwaitsRoomYieldsToAFix(t *testing.T) {
	t.Parallel()
	s := siteIn(memoryDir(t), story{"fixed", "old", "bad", "new", oldHost, newHost, newHost, "converged", update.log}).open(t)
	full := false
	judge := func(c call) verdict {
		if full = full || c.path == s.out+"/checked"; full && c.in(s.host) {
			return refuse(c)
		}
		return proceed
	}
	if r := s.run(t, judge); !strings.Contains(fmt.Sprint(r.Rollback.NotUndone), "no space left on device") {
		t.Fatalf("the rollback had room: %s", r.text)
	}
	s.offer(t, s.after)
	if r := s.run(t, judge); r.Rollback.Cause != "" {
		t.Errorf("the fix was not taken: %s", r.text)
	}
	s.wantRecovery(t)
}

func TestADiskThatFillsLosesNothing(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	// The container has a small /dev/shm of its own. Most of it is filled once.
	const page = 4096
	fill(t, "/dev/shm/ballast", 256*page)
	t.Run("a command fills it and outlives the agent", func(t *testing.T) {
		s := siteIn(t.TempDir(), firstRun)
		s.state = memoryDir(t) + "/state"
		s.open(t).run(t, func(c call) verdict {
			if c.path != s.out+"/log" || c.effect != writes {
				return proceed
			}
			fill(t, "/dev/shm/filler", 0)
			return kill
		})
		must(t, os.Remove("/dev/shm/filler"))
		s.wantRecovery(t)
	})
	random := rand.New(rand.NewPCG(9, page))
	onEachDisk(t, (*testing.T).TempDir, func(t *testing.T, s *site, folder string) {
		filled := false
		s.fillAtPoints(t, 9, folder, func(call) verdict {
			if !filled {
				filled = true
				fill(t, "/dev/shm/filler", max(0, random.Int64N(8)-4)*page)
			}
			return proceed
		}, func() {
			filled = false
			must(t, os.RemoveAll("/dev/shm/filler"))
		})
	})
}

// fill makes a file that leaves so many bytes free.
func fill(t *testing.T, name string, leave int64) {
	file, err := os.Create(name)
	must(t, err)
	var disk unix.Statfs_t
	must(t, unix.Fstatfs(int(file.Fd()), &disk))
	must(t, errors.Join(unix.Fallocate(int(file.Fd()), 0, 0, int64(disk.Bavail)*disk.Bsize-leave), file.Close()))
}
