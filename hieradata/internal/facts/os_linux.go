package facts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/decode"
)

// osRelease holds the variables of os-release(5).
type osRelease map[string]string

// system returns the fact "os".
func (h host) system() (group, error) {
	id, err := h.osRelease()
	if err != nil {
		return nil, err
	}
	family := id.family()
	release := h.systemRelease(id, family)
	distro := h.distro(id, family)
	distro.group("release", withPatch(release, id))

	system := group{}
	system.text("name", cmp.Or(id.name(), h.kernel))
	system.text("family", cmp.Or(family, h.kernel))
	system.text("hardware", h.machine)
	system.text("architecture", architecture(h.machine, family))
	system.group("release", release)
	system.group("distro", distro)
	system.group("selinux", h.selinux())
	return system, nil
}

func (h host) osRelease() (osRelease, error) {
	data, err := fs.ReadFile(h.root, "etc/os-release")
	if errors.Is(err, fs.ErrNotExist) {
		data, err = fs.ReadFile(h.root, "usr/lib/os-release")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot tell the operating system: %w", err)
	}
	id := osRelease{}
	for line := range strings.Lines(string(data)) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			id[name] = decode.Unquote(value)
		}
	}
	return id, nil
}

func (id osRelease) name() string {
	switch id["ID"] {
	case "rhel":
		return "RedHat"
	case "ol":
		return "OracleLinux"
	case "arch":
		return "Archlinux"
	case "manjaro":
		return "Manjarolinux"
	case "linuxmint":
		return "Linuxmint"
	case "virtuozzo":
		return "VirtuozzoLinux"
	}
	first, _, _ := strings.Cut(id["NAME"], " ")
	return first
}

func (id osRelease) family() string {
	for related := range strings.FieldsSeq(id["ID"] + " " + id["ID_LIKE"]) {
		switch related, _, _ = strings.Cut(related, "-"); related {
		case "debian", "ubuntu":
			return "Debian"
		case "rhel", "fedora", "centos", "amzn", "ol":
			return "RedHat"
		case "suse", "sles", "sled", "opensuse":
			return "Suse"
		case "arch":
			return "Archlinux"
		}
	}
	return capitalized(id["ID"])
}

func capitalized(word string) string {
	if word == "" {
		return ""
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

func architecture(machine, family string) string {
	switch {
	case machine == "x86_64" && (family == "Debian" || family == "Gentoo"):
		return "amd64"
	case strings.HasPrefix(machine, "i") && strings.HasSuffix(machine, "86"):
		return "i386"
	}
	return machine
}

// systemRelease prefers a distribution's own file, which also has the point release.
func (h host) systemRelease(id osRelease, family string) group {
	version := id["VERSION_ID"]
	switch {
	case id["ID"] == "ubuntu":
		release := group{}
		release.text("full", version)
		release.text("major", version)
		return release
	case id["ID"] == "debian", id["ID"] == "raspbian":
		version = cmp.Or(h.read("etc/debian_version"), version)
	case id["ID"] == "alpine":
		version = cmp.Or(h.read("etc/alpine-release"), version)
	case id["ID"] == "amzn":
		// Facter asks rpm for a version such as 2023.4.20240319, which both of these repeat.
		for word := range strings.FieldsSeq(h.releaseLine() + " " + id["PRETTY_NAME"]) {
			if strings.HasPrefix(word, version+".") {
				return dottedRelease(word)
			}
		}
	case family == "RedHat":
		_, after, _ := strings.Cut(h.releaseLine(), " release ")
		number, _, _ := strings.Cut(after, " ")
		version = cmp.Or(number, version)
	case family == "Suse" && version != "" && !strings.Contains(version, "."):
		version += ".0"
	case family == "Archlinux":
		version = h.release
	}
	return dottedRelease(version)
}

// withPatch returns "os.distro.release", which on Amazon Linux also has a third number.
func withPatch(release group, id osRelease) group {
	if full, ok := release["full"]; ok && id["ID"] == "amzn" {
		if numbers := strings.Split(full.AsString(), "."); len(numbers) > 2 {
			release = maps.Clone(release)
			release.text("patch", numbers[2])
		}
	}
	return release
}

// releaseLine is like "Rocky Linux release 9.3 (Blue Onyx)".
func (h host) releaseLine() string {
	return cmp.Or(h.read("etc/system-release"), h.read("etc/redhat-release"))
}

func (h host) distro(id osRelease, family string) group {
	name, description := capitalized(id["ID"]), id["PRETTY_NAME"]
	codename := cmp.Or(id["VERSION_CODENAME"], parenthesized(id["VERSION"]))
	if id["ID"] == "ol" {
		codename = parenthesized(h.read("etc/redhat-release"))
	} else if family == "RedHat" {
		if product, _, ok := strings.Cut(h.releaseLine(), " release "); ok {
			description = h.releaseLine()
			name, codename = strings.ReplaceAll(strings.ReplaceAll(product, " Linux", ""), " ", ""), parenthesized(description)
		}
	}
	if id["ID"] == "sles" {
		name = "SUSE"
	}
	distro := group{}
	distro.text("id", name)
	distro.text("codename", codename)
	distro.text("description", description)
	return distro
}

func parenthesized(text string) string {
	_, inside, _ := strings.Cut(text, "(")
	inside, _, _ = strings.Cut(inside, ")")
	return inside
}

func (h host) selinux() group {
	enforce := h.read("sys/fs/selinux/enforce")
	selinux := group{"enabled": cty.BoolVal(enforce != "")}
	if enforce != "" {
		selinux["enforced"] = cty.BoolVal(enforce == "1")
		selinux.text("current_mode", map[string]string{"0": "permissive", "1": "enforcing"}[enforce])
	}
	return selinux
}
