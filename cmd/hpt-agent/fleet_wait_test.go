package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestWaitFailsForACommitThatWasReverted(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	web := s.host("web1", "none")
	s.push(ringConfig("1"))
	web.want("1", "")

	// The host never runs the commit, which git reverts after another.
	skipped := s.push(ringConfig("2"))
	s.setPolicy("other", "{ring: other}")
	other := s.push(ringConfig("2"))
	revert := s.push(ringConfig("1"), "This reverts commit "+skipped+".")
	web.want("1", "")
	s.wantFleet("--wait "+skipped, 1, "it was reverted by "+revert[:12])
	s.wantFleet("--wait "+other, 0)

	// It runs one that is undone by hand, and then brought back.
	taken := s.push(ringConfig("3"))
	web.want("3", "")
	undone := s.push(ringConfig("1"))
	web.want("1", "")
	s.wantFleet("--wait "+taken, 1, "it was reverted by "+undone[:12])
	s.wantFleet("--wait "+undone, 0)
	s.push(ringConfig("3"))
	web.want("3", "")
	s.wantFleet("--wait "+taken, 0)
	s.wantFleet("--wait "+skipped, 1, "reverted")
}

func TestWaitFailsForACommitThatHostsRefuse(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "ssh-keygen")
	s := newRingSite(t, nil)
	key := filepath.Join(s.dir, "key")
	shell(t, fmt.Sprintf(`ssh-keygen -q -t ed25519 -N '' -f %[1]s; echo "test@example.com $(cat %[1]s.pub)" > %[1]s.signers`, key))
	s.repo.Git("config", "gpg.format", "ssh")
	s.repo.Git("config", "user.signingkey", key)
	web := s.host("web1", "none", fmt.Sprintf("verify.allowed_signers = %q", key+".signers"))
	var unsigned string
	for _, version := range []string{"1", "2"} {
		unsigned = s.push(ringConfig(version))
		web.run()
		s.wantFleet("--timeout 1m --wait "+unsigned, 1, "is refused by web1", "not signed")
	}
	s.repo.Git("config", "commit.gpgsign", "true")
	s.push(ringConfig("3"))
	web.want("3", "")
	s.wantFleet("--wait "+unsigned, 0)
}
