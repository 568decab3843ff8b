package testhost_test

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestLibrary(t *testing.T) {
	if !testhost.Enter(t, testhost.Library) {
		return
	}
	if unfinished := shell(t, "dpkg --audit | grep -A9 -i -e unpacked -e half || true"); unfinished != "" {
		t.Error(unfinished)
	}
	shell(t, "for program in psql mariadbd npm gem pebble certbot docker-compose; do command -v $program; done")
}
