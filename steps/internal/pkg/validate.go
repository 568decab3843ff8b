package pkg

import (
	"fmt"
	"maps"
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
	refuse.If(!isFile && p.Name != everyPackage && !validName(p.Name), "name",
		`it must be one exact name, of letters, digits and "+._-", that begins with a letter or digit and does not end in "-"; a version goes in version`)
	refuse.If(slices.Contains([]string{"latest", "installed", "present", "absent"}, p.Version), "version",
		`that is no version; use state = "installed", "latest" or "absent"`)
	refuse.If(!only(p.Version, alphanumeric+".+~^_:-*?") || strings.HasPrefix(p.Version, "-") || strings.HasSuffix(p.Version, "-"), "version",
		`it must be a version such as "1.22.1-9", or a glob such as "1.22.*"`)
	refuse.If(p.latest() && p.Version != "", "version", `it contradicts state = "latest"; remove one of the two`)
	refuse.If(p.latest() && p.Src != nil, "src", `it contradicts state = "latest"; remove one of the two`)
	refuse.If(p.SHA256 != "" && p.Src == nil, "sha256", "there is no src for it to check")
	refuse.If(p.latest() && p.wantsHold(), "hold", `it contradicts state = "latest"; remove one of the two`)
	refuse.If(p.Security && p.Name != everyPackage, "security", `it chooses among the upgrades of the whole host; set name = "*" and state = "latest"`)
	if p.Name == everyPackage {
		refuse.If(!p.latest(), "name", `"*" only upgrades what is installed; set state = "latest"`)
		refuse.If(p.Hold != nil, "hold", "it is for one package; name that in a step of its own")
		refuse.If(p.Debconf != nil, "debconf", "it is for one package; name that in a step of its own")
	}
	for _, question := range slices.Sorted(maps.Keys(p.Debconf)) {
		answer := p.Debconf[question]
		refuse.If(!spec(question, "+._-/"), "debconf", fmt.Sprintf(`%q is no question's name, as "postfix/mailname" is`, question))
		refuse.If(strings.ContainsAny(answer, "\r\n\x00") || strings.HasSuffix(answer, `\`) || strings.Contains(answer, `\n`), "debconf",
			"debconf cannot store the answer to "+question+`: it has a line break or \n in it, or ends in a backslash`)
	}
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
