package pkg

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A release is what os-release says of a host of the Debian or the Red Hat family.
type release struct {
	debian   bool
	codename string
}

func releaseOf(host *step.Host) (*release, error) {
	return step.Table(host, func() (*release, error) {
		text, err := host.FS.ReadFile("/etc/os-release", maxConfigSize)
		if errors.Is(err, fs.ErrNotExist) {
			text, err = host.FS.ReadFile("/usr/lib/os-release", maxConfigSize)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot tell which package manager this host uses: %w", err)
		}
		return parseRelease(string(text))
	})
}

// parseRelease goes by the system's own ID, and then by those that it is like.
func parseRelease(text string) (*release, error) {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = strings.Trim(value, `"'`)
	}
	ids := strings.Fields(values["ID"] + " " + values["ID_LIKE"])
	for _, id := range ids {
		switch id {
		case "debian", "ubuntu":
			// Vendors publish for Ubuntu's releases, not for those of its derivatives.
			return &release{debian: true, codename: cmp.Or(values["UBUNTU_CODENAME"], values["VERSION_CODENAME"])}, nil
		case "fedora", "rhel", "centos":
			return &release{}, nil
		}
	}
	return nil, fmt.Errorf("cannot manage packages on %q: only the Debian and Red Hat families are supported; leave the step out with when", strings.Join(ids, " "))
}
