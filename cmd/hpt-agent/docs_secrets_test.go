package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestManualSecretReachesAHost(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "ssh-keygen")
	script := "mkdir data; ssh-keygen -q -t ed25519 -N '' -f web1\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readPage(t, "../../docs/secrets.md"), -1) {
		script += block[1]
	}
	output, err := runOnLaptop(t, script+`hpt-agent secret decrypt --identity web1 "$(sed 's/^db_password: //' data/secrets.eyaml)"`)
	if err != nil || !strings.HasSuffix(output, "\nhunter2") {
		t.Fatalf("the host's key does not decrypt the value: %v\n%s", err, output)
	}
}
