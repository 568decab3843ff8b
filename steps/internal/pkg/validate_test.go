package pkg

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestNamesCannotBecomeOptionsOrPatterns(t *testing.T) {
	h := steptest.NewHost(t)
	for _, name := range []string{
		"", "-y", "nginx-", "nginx*", "ngin?", "a b", "a\nb", "a'b", "~i", "?installed", "^a", "a^", "@core", "a=1", "a/stable",
		"./a", "a.deb", "a.rpm", "a:", "a:*", "a:amd64-", "a:b:c", "é",
	} {
		h.Refuses(&Package{Name: name}, "name")
	}
	for _, name := range []string{"g++", "libstdc++6", "python3.11", "NetworkManager", "libc6:i386", "389-ds", "mod_ssl"} {
		if err := (&Package{Name: name}).Validate(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestContradictionsAreRefused(t *testing.T) {
	h := steptest.NewHost(t)
	for _, version := range []string{"latest", ">=1", "1 2", "1-", "-1", "[12]"} {
		h.Refuses(&Package{Name: "a", Version: version}, "version")
	}
	h.Refuses(&Package{Name: "a", Version: "1", State: "latest"}, "version")
	h.Refuses(&Package{Name: "a", Src: &content.Ref{}, State: "latest"}, "src")
	h.Refuses(&Package{Name: "a", SHA256: "00"}, "sha256")
}
