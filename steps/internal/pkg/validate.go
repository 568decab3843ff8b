package pkg

import (
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// Validate refuses whatever apt or dnf could take for an option, a pattern, a
// file or an order to remove.
func (p *Package) Validate() error {
	var errs []error
	refuse := func(wrong bool, attribute, cause string) {
		if wrong {
			errs = append(errs, step.Invalid(attribute, cause))
		}
	}
	isFile := strings.HasSuffix(p.Name, ".deb") || strings.HasSuffix(p.Name, ".rpm")
	refuse(isFile, "name", "it names a file; put that in src, and the package's own name in name")
	refuse(!isFile && !validName(p.Name), "name",
		`it must be one exact name, of letters, digits and "+._-", that begins with a letter or digit and does not end in "-"; a version goes in version`)
	refuse(slices.Contains([]string{"latest", "installed", "present", "absent"}, p.Version), "version",
		`that is no version; use state = "installed", "latest" or "absent"`)
	refuse(!only(p.Version, alphanumeric+".+~^_:-*?") || strings.HasPrefix(p.Version, "-") || strings.HasSuffix(p.Version, "-"), "version",
		`it must be a version such as "1.22.1-9", or a glob such as "1.22.*"`)
	refuse(p.latest() && p.Version != "", "version", `it contradicts state = "latest"; remove one of the two`)
	refuse(p.latest() && p.Src != nil, "src", `it contradicts state = "latest"; remove one of the two`)
	refuse(p.SHA256 != "" && p.Src == nil, "sha256", "there is no src for it to check")
	return errors.Join(errs...)
}

func validName(text string) bool {
	name, arch, qualified := strings.Cut(text, ":")
	return word(name, "+._-") && (!qualified || word(arch, "_-"))
}

func word(text, marks string) bool {
	return text != "" && only(text[:1], alphanumeric) && only(text, alphanumeric+marks) && !strings.HasSuffix(text, "-")
}

func only(text, allowed string) bool { return strings.Trim(text, allowed) == "" }

// withoutNativeArch gives a package one name, however it is spelled.
func withoutNativeArch(text string) string {
	name, arch, _ := strings.Cut(text, ":")
	return qualify(name, arch)
}

// qualify returns the name of a package, with :ARCH only if that is foreign.
func qualify(name, arch string) string {
	switch {
	case arch == "", arch == "all", arch == "noarch", arch == runtime.GOARCH, arch == rpmArch():
		return name
	default:
		return name + ":" + arch
	}
}

// rpmArch is rpm's word for the native architecture.
func rpmArch() string {
	if runtime.GOARCH == "arm64" {
		return "aarch64"
	}
	return "x86_64"
}
