package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestEveryHashAndLockReachesShadow(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	// The chpasswd of shadow 4.19.0 refuses what is no hash.
	h.Sh(`printf '#!/bin/sh\ngrep ":.\\{13\\}" | /usr/sbin/chpasswd "$@"\n' >/usr/local/sbin/chpasswd; chmod +x /usr/local/sbin/chpasswd`)
	for _, hash := range []string{
		h.Sh(`openssl passwd -6 -salt 'My Salt#\n~' pw`), "!", h.Sh("openssl passwd -5 -salt 'a@b' pw"), "*", "!" + h.Sh("openssl passwd -1 pw"), "!!",
		h.Sh(`perl -e 'print crypt "pw", "ab"'`), "!*",
		h.Sh(`perl -e 'print crypt "pw", q($y$j9T$abcdefgh)'`), h.Sh(`perl -e 'print crypt "pw", q($2b$04$abcdefghijklmnopqrstuu)'`),
	} {
		converge(t, h, &User{Name: "ada", PasswordHash: &hash})
		h.Expect("getent shadow ada | cut -d: -f2", hash)
	}
}
