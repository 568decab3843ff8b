package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	sourceField = "source"
	keyField    = "key"

	aptSourceParts = "/etc/apt/sources.list.d"
	managedHeader  = "# Managed by hpt-agent.\n"
)

func (r *Repository) aptSource() string { return aptSourceParts + "/" + r.Name + ".sources" }
func (r *Repository) aptKey() string    { return "/etc/apt/keyrings/hpt-" + r.Name + ".asc" }
func (r *Repository) aptPin() string    { return "/etc/apt/preferences.d/hpt-" + r.Name + ".pref" }
func (r *Repository) dnfSource() string { return "/etc/yum.repos.d/" + r.Name + ".repo" }
func (r *Repository) dnfKey() string    { return "/etc/pki/rpm-gpg/RPM-GPG-KEY-hpt-" + r.Name }

// files returns them in the order of their changes: the source never lacks a key or a pin
// that it is meant to have.
func (r *Repository) files(ctx context.Context, host *step.Host) ([]repositoryFile, error) {
	release, err := releaseOf(host)
	if err != nil {
		return nil, err
	}
	// apt reads keys as an unprivileged user.
	readable := step.WriteOptions{Meta: hostfs.Meta{Perms: new(uint32(0o644))}}
	source := repositoryFile{path: r.dnfSource(), field: sourceField, options: readable}
	others := []repositoryFile{{path: r.dnfKey(), field: keyField, options: readable}}
	if release.debian {
		source.path, others[0].path = r.aptSource(), r.aptKey()
		others = append(others, repositoryFile{path: r.aptPin(), field: "priority", options: readable})
	}
	if r.Absent {
		return append([]repositoryFile{source}, others...), nil
	}
	if others[0].text, err = r.key(ctx, host); err != nil {
		return nil, err
	}
	address, err := url.Parse(r.URL.Value)
	if err != nil {
		return nil, errors.New("cannot read url")
	}
	if r.URL.Secret || address.User != nil {
		source.options = step.WriteOptions{Meta: hostfs.Meta{Perms: new(uint32(0o600))}, Secret: true}
	}
	source.text = r.dnfText()
	if release.debian {
		if source.text, err = r.aptText(release.codename); err != nil {
			return nil, err
		}
		if others[1].text, err = r.pinText(host, release.codename); err != nil {
			return nil, err
		}
	}
	gone := slices.DeleteFunc(slices.Clone(others), func(file repositoryFile) bool { return file.text != nil })
	others = slices.DeleteFunc(others, func(file repositoryFile) bool { return file.text == nil })
	return slices.Concat(others, []repositoryFile{source}, gone), nil
}

func (r *Repository) key(ctx context.Context, host *step.Host) ([]byte, error) {
	if r.Key == nil {
		return nil, nil
	}
	if r.Key.Ref == nil {
		return armourKeys([]byte(r.Key.Text))
	}
	data, err := host.Content.ReadBytes(ctx, *r.Key.Ref)
	if r.Key.Ref.Origin == content.Host && errors.Is(err, fs.ErrNotExist) {
		return nil, step.Missing("key "+r.Key.Ref.String(), "create it in an earlier step")
	} else if err != nil {
		return nil, err
	}
	if data, err = armourKeys(data); err != nil {
		return nil, fmt.Errorf("cannot use %s as the key: %w", r.Key.Ref, err)
	}
	return data, nil
}

func (r *Repository) aptText(codename string) ([]byte, error) {
	if r.URL.Value == "" {
		return nil, errors.New("apt has no metalink or mirrorlist; set url")
	}
	suites, components := strings.Join(r.Suites, " "), strings.Join(r.Components, " ")
	if suites = cmp.Or(suites, codename); suites == "" {
		return nil, errors.New("this host's release has no codename; set suites")
	}
	if !isFlat(suites) {
		components = cmp.Or(components, "main")
	}
	text := []byte(managedHeader + "Types: deb\n")
	field := func(name, value string) {
		if value != "" {
			text = fmt.Appendf(text, "%s: %s\n", name, value)
		}
	}
	field("URIs", r.URL.Value)
	field("Suites", suites)
	field("Components", components)
	field("Architectures", strings.Join(r.Architectures, " "))
	if r.Key != nil {
		field("Signed-By", r.aptKey())
	}
	if r.Trusted {
		field("Trusted", "yes")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Options)) {
		field(name, r.Options[name])
	}
	return text, nil
}

func (r *Repository) dnfText() []byte {
	fields := map[string]string{"name": r.Name, "enabled": "1", "gpgcheck": "1"}
	if r.URL.Value != "" {
		fields["baseurl"] = r.URL.Value
	}
	if r.Trusted {
		fields["gpgcheck"] = "0"
	}
	if r.Key != nil {
		fields["gpgkey"] = "file://" + r.dnfKey()
	}
	if r.Priority != nil {
		fields["priority"] = fmt.Sprint(*r.Priority)
	}
	maps.Copy(fields, r.Options)
	text := fmt.Appendf(nil, "%s[%s]\n", managedHeader, r.Name)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text = fmt.Appendf(text, "%s=%s\n", name, fields[name])
	}
	return text
}

// tryBesideOthers has apt read a new source together with the host's others. If one of those
// has the same repository with another key, apt would refuse to do anything at all.
func (r *Repository) tryBesideOthers(ctx context.Context, host *step.Host, source repositoryFile) error {
	if source.text == nil || source.path != r.aptSource() {
		return nil
	}
	parts, err := os.MkdirTemp("", "hpt-apt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(parts)
	for _, other := range glob(aptSourceParts + "/*") {
		if other != source.path {
			err = errors.Join(err, os.Symlink(other, filepath.Join(parts, filepath.Base(other))))
		}
	}
	read := func() error {
		s := system{host: host}
		_, err := s.readOutput(ctx, nil, "apt-get", "-o", "Dir::Etc::SourceParts="+parts, "indextargets", "--no-release-info", "--format=")
		return err
	}
	// What is wrong without this source may be for a later step to mend.
	if err != nil || read() != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(parts, filepath.Base(source.path)), source.text, 0o600); err != nil {
		return err
	}
	if err := read(); err != nil {
		return fmt.Errorf("apt could not read its sources with this one: %w; if another file in /etc/apt has the same repository, remove that in an earlier step", err)
	}
	return nil
}
