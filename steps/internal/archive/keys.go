package archive

import (
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// maxKeyFileSize leaves room for a key with its chain of certificates.
const maxKeyFileSize = 64 << 10

// codeSuffixes are those of programs and manuals. A key in one is most likely an
// example, and closing the file would break the application for other users.
var codeSuffixes = []string{
	".c", ".cjs", ".go", ".h", ".html", ".java", ".js", ".lua", ".map", ".md", ".mjs",
	".php", ".pl", ".pm", ".py", ".rb", ".rs", ".rst", ".ts",
}

// A keyDetector is written a file's content, and keeps it if it is small enough to be a key.
type keyDetector struct {
	content  []byte
	tooLarge bool
}

func (k *keyDetector) Write(p []byte) (int, error) {
	if k.tooLarge = k.tooLarge || len(k.content)+len(p) > maxKeyFileSize; !k.tooLarge {
		k.content = append(k.content, p...)
	}
	return len(p), nil
}

func (k *keyDetector) isKeyFile(name string) bool {
	return !k.tooLarge && !slices.Contains(codeSuffixes, path.Ext(name)) && secret.IsPrivateKey(k.content)
}
