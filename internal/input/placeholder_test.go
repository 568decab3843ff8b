package input

import (
	"strings"
	"testing"
)

func TestPlaceholdersAreToldFromContent(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12\n"
	for text, want := range map[string]Placeholder{
		pointer: LFSPointer,
		strings.ReplaceAll(pointer, "\n", "\r\n"):                             LFSPointer,
		strings.Replace(pointer, "git-lfs", "hawser", 1):                      LFSPointer,
		strings.Replace(pointer, "oid", "ext-0-foo sha256:00\noid", 1):        LFSPointer,
		"\x00GITCRYPT\x00" + "twelve bytes":                                   GitCrypt,
		"\x00GITCRYPT\x00" + "twelve bytes" + strings.Repeat("\xfe", 100_000): GitCrypt,

		"":                                  "",
		"A pointer reads:\n" + pointer:      "",
		pointer + strings.Repeat("x", 1024): "",
		"\x00GITCRYPTKEY\x00\x00\x00\x02":   "", // an exported key, which someone may well deploy
		"version https://git-lfs.github.com/spec/v1 is the first line\n": "",
	} {
		if got := ReadPlaceholder(strings.NewReader(text)); got != want {
			t.Errorf("%.60q: got %q, want %q", text, got, want)
		}
		if _, err := Read("data.yaml", strings.NewReader(text)); want != "" && (err == nil || !strings.Contains(err.Error(), "data.yaml: it is "+string(want))) {
			t.Errorf("%.60q: Read gave the error %v", text, err)
		}
	}
}
