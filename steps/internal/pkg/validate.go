package pkg

import (
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	numerals     = "0123456789"
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + numerals
)

// Validate refuses whatever apt or dnf could take for an option, a pattern, a
// file or an order to remove.
func (p *Package) Validate() error {
	var refuse step.Refusals
	isFile := strings.HasSuffix(p.Name, ".deb") || strings.HasSuffix(p.Name, ".rpm")
	refuse.If(isFile, "name", "it names a file; put that in src, and the package's own name in name")
	refuse.If(!isFile && !validName(p.Name), "name",
		`it must be one exact name, of letters, digits and "+._-", that begins with a letter or digit and does not end in "-"; a version goes in version`)
	refuse.If(slices.Contains([]string{"latest", "installed", "present", "absent"}, p.Version), "version",
		`that is no version; use state = "installed", "latest" or "absent"`)
	refuse.If(!only(p.Version, alphanumeric+".+~^_:-*?") || strings.HasPrefix(p.Version, "-") || strings.HasSuffix(p.Version, "-"), "version",
		`it must be a version such as "1.22.1-9", or a glob such as "1.22.*"`)
	refuse.If(p.latest() && p.Version != "", "version", `it contradicts state = "latest"; remove one of the two`)
	refuse.If(p.latest() && p.Src != nil, "src", `it contradicts state = "latest"; remove one of the two`)
	refuse.If(p.SHA256 != "" && p.Src == nil, "sha256", "there is no src for it to check")
	return refuse.Err()
}

func validName(text string) bool {
	name, arch, qualified := strings.Cut(text, ":")
	return spec(name, "+._-") && (!qualified || spec(arch, "_-"))
}

func spec(text, marks string) bool {
	return text != "" && only(text[:1], alphanumeric) && only(text, alphanumeric+marks) && !strings.HasSuffix(text, "-")
}

func only(text, allowed string) bool { return strings.Trim(text, allowed) == "" }
