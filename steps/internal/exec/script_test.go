package exec

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func fromFile(h *steptest.Host, name string) *Exec {
	return &Exec{Src: &content.Ref{Origin: content.Repo, Path: name}, Cwd: h.Repo}
}

func TestAScriptUnpacksItsPayload(t *testing.T) {
	for name, pack := range map[string]string{"compressed": "tar -c dos | gzip", "plain, and so UTF-8": "tar -c dos"} {
		t.Run(name, func(t *testing.T) {
			h := steptest.NewHost(t)
			h.Sh(`printf 'a\r\nb\r\n' >dos; { printf '#!/bin/sh\necho : | sh\ntail -c +54 "$0" >got; exit\n\n\n\n'; ` + pack + ` | tee want; } >install`)
			h.Converge(fromFile(h, "install"), "update; src never run>run")
			h.Converge(fromFile(h, "install"), "")
			h.Sh("cmp got want")
		})
	}
}

func TestABinaryScriptThatIsUTF8KeepsItsDefinition(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`printf '#!/bin/sh\nexit\n\0\r\n' >a`)
	if got, err := fromFile(h, "a").Definition(t.Context(), h.Host); err != nil || got[1] != "#!/bin/sh\nexit\n\x00\n" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestWhatIsNoScriptIsNotRun(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`printf '#!/bin/sh\r\ntouch caf\351\r\n' >windows; printf '\377\376#\0!\0' >wide; cp /bin/sh program`)
	for name, want := range map[string]string{"windows": "not UTF-8", "wide": "UTF-16", "program": "not UTF-8"} {
		if _, err := fromFile(h, name).Definition(t.Context(), h.Host); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
