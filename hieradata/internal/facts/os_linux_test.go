package facts

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/zclconf/go-cty/cty"
)

// hostWith returns a host that has the given names and contents.
func hostWith(files ...string) host {
	root := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		root[files[i]] = &fstest.MapFile{Data: []byte(files[i+1] + "\n")}
	}
	return host{root: root, kernel: "Linux", release: "6.7.1-arch1", machine: "x86_64", name: "web1"}
}

// show joins the facts at dotted paths, with "-" for one that is missing.
func show(g group, paths string) string {
	var shown []string
	for path := range strings.FieldsSeq(paths) {
		v := cty.ObjectVal(g)
		for name := range strings.SplitSeq(path, ".") {
			if !v.Type().IsObjectType() || !v.Type().HasAttribute(name) {
				v = cty.StringVal("-")
				break
			}
			v = v.GetAttr(name)
		}
		if v.Type() == cty.Number {
			v = cty.StringVal(v.AsBigFloat().Text('f', -1))
		}
		shown = append(shown, v.AsString())
	}
	return strings.Join(shown, "|")
}

func TestOperatingSystems(t *testing.T) {
	const id, redhat = "etc/os-release", "etc/redhat-release"
	for want, h := range map[string]host{
		"Debian|Debian|12.5|12|5|amd64|Debian|bookworm": hostWith(
			id, "NAME=\"Debian GNU/Linux\"\nID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm", "etc/debian_version", "12.5"),
		"Debian|Debian|forky/sid|forky/sid|-|amd64|Debian|forky": hostWith(
			"usr/lib/os-release", "NAME=\"Debian GNU/Linux\"\nID=debian\nVERSION_CODENAME=forky", "etc/debian_version", "forky/sid"),
		"Ubuntu|Debian|24.04|24.04|-|amd64|Ubuntu|noble": hostWith(
			id, "NAME=\"Ubuntu\"\nID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"\nVERSION_CODENAME=noble", "etc/debian_version", "trixie/sid"),
		"RedHat|RedHat|9.3|9|3|x86_64|RedHatEnterprise|Plow": hostWith(
			id, "NAME=\"Red Hat Enterprise Linux\"\nID=\"rhel\"\nID_LIKE=\"fedora\"", redhat, "Red Hat Enterprise Linux release 9.3 (Plow)"),
		"CentOS|RedHat|7.9.2009|7|9|x86_64|CentOS|Core": hostWith(
			id, "NAME=\"CentOS Linux\"\nID=\"centos\"\nVERSION_ID=\"7\"", redhat, "CentOS Linux release 7.9.2009 (Core)"),
		"CentOS|RedHat|9|9|-|x86_64|CentOSStream|-": hostWith(id, "NAME=\"CentOS Stream\"\nID=\"centos\"", redhat, "CentOS Stream release 9"),
		"Rocky|RedHat|9.3|9|3|x86_64|Rocky|Blue Onyx": hostWith(
			id, "NAME=\"Rocky Linux\"\nID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", redhat, "Rocky Linux release 9.3 (Blue Onyx)"),
		"AlmaLinux|RedHat|8.9|8|9|x86_64|AlmaLinux|Midnight Oncilla": hostWith(
			id, "NAME=\"AlmaLinux\"\nID=\"almalinux\"\nID_LIKE=\"rhel\"", redhat, "AlmaLinux release 8.9 (Midnight Oncilla)"),
		"Fedora|RedHat|40|40|-|x86_64|Fedora|Forty":         hostWith(id, "NAME=\"Fedora Linux\"\nID=fedora", redhat, "Fedora release 40 (Forty)"),
		"SLES|Suse|15.5|15|5|x86_64|SUSE|-":                 hostWith(id, "NAME=\"SLES\"\nID=\"sles\"\nVERSION_ID=\"15.5\""),
		"openSUSE|Suse|15.6|15|6|x86_64|Opensuse-leap|-":    hostWith(id, "NAME=\"openSUSE Leap\"\nID=\"opensuse-leap\"\nVERSION_ID=\"15.6\""),
		"Alpine|Alpine|3.19.1|3|19|x86_64|Alpine|-":         hostWith(id, "NAME=\"Alpine Linux\"\nID=alpine", "etc/alpine-release", "3.19.1"),
		"Archlinux|Archlinux|6.7.1-arch1|6|7|x86_64|Arch|-": hostWith(id, "NAME=\"Arch Linux\"\nID=arch"),
		"Linux|Linux|-|-|-|x86_64|-|-":                      hostWith(),
	} {
		system, err := h.system()
		got := show(system, "name family release.full release.major release.minor architecture distro.id distro.codename")
		if got != want || err != nil {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

// The values follow Facter 4's rules for these systems, and FacterDB's record of Oracle Linux 9.
func TestAmazonAndOracleLinux(t *testing.T) {
	amazon := func(version, pretty, line string) host {
		return hostWith("etc/system-release", line, "etc/os-release",
			"NAME=\"Amazon Linux\"\nID=\"amzn\"\nID_LIKE=\"fedora\"\nVERSION_ID=\""+version+"\"\nPRETTY_NAME=\""+pretty+"\"")
	}
	for want, h := range map[string]host{
		"Amazon|RedHat|2023.6.20241010|2023|6|-|2023.6.20241010|20241010|Amazon|Amazon Linux|Amazon Linux release 2023.6.20241010 (Amazon Linux)": amazon(
			"2023", "Amazon Linux 2023.6.20241010", "Amazon Linux release 2023.6.20241010 (Amazon Linux)"),
		"Amazon|RedHat|2|2|-|-|2|-|Amazon|Karoo|Amazon Linux release 2 (Karoo)": amazon("2", "Amazon Linux 2", "Amazon Linux release 2 (Karoo)"),
		"OracleLinux|RedHat|9.5|9|5|-|9.5|-|Ol|Plow|Oracle Linux Server 9.5": hostWith(
			"etc/os-release", "NAME=\"Oracle Linux Server\"\nID=\"ol\"\nID_LIKE=\"fedora\"\nVERSION_ID=\"9.5\"\nPRETTY_NAME=\"Oracle Linux Server 9.5\"",
			"etc/system-release", "Oracle Linux Server release 9.5", "etc/redhat-release", "Red Hat Enterprise Linux release 9.5 (Plow)"),
	} {
		system, err := h.system()
		got := show(system, "name family release.full release.major release.minor release.patch distro.release.full distro.release.patch distro.id distro.codename distro.description")
		if got != want || err != nil {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}
