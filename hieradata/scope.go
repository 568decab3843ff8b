package hieradata

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/decode"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Scope is what %{...} can see: "facts", each fact and its legacy name,
// "trusted", "environment", and then Vars and Replace.
type Scope struct {
	Facts   cty.Value
	Vars    map[string]cty.Value // the agent config's [scope]; wins over all but "facts"
	Host    string               // in lower case, trusted.certname; the FQDN if empty
	Replace map[string]cty.Value // a hiera5 scope: replaces top-level names whole, even "facts"
}

// Hostname returns Host, or else the FQDN in the facts.
func (s Scope) Hostname() string {
	return cmp.Or(s.Host, textAt(s.Facts, "networking.fqdn"), textAt(s.Facts, "fqdn"),
		textAt(s.Facts, "networking.hostname"), textAt(s.Facts, "hostname"))
}

// Trusted returns what Hiera has as "trusted", and tells o what decides that.
func (s Scope) Trusted(o Observer) cty.Value {
	s.observe(o, []string{"trusted"})
	return s.trusted(strings.ToLower)
}

func legacyNames() map[string]string {
	return map[string]string{
		"fqdn": "networking.fqdn", "hostname": "networking.hostname", "domain": "networking.domain",
		"ipaddress": "networking.ip", "ipaddress6": "networking.ip6", "macaddress": "networking.mac",
		"osfamily": "os.family", "operatingsystem": "os.name",
		"operatingsystemmajrelease": "os.release.major", "operatingsystemrelease": "os.release.full",
		"architecture": "os.architecture", "hardwaremodel": "os.hardware",
		"lsbdistid": "os.distro.id", "lsbdistcodename": "os.distro.codename",
		"lsbdistrelease": "os.distro.release.full", "lsbmajdistrelease": "os.distro.release.major",
		"processorcount": "processors.count", "manufacturer": "dmi.manufacturer", "productname": "dmi.product.name",
	}
}

func ownCase(name string) string { return name }

func (s Scope) hasCapitals() bool {
	return !s.trusted(ownCase).RawEquals(s.trusted(strings.ToLower)) || s.Hostname() != strings.ToLower(s.Hostname())
}

// variables passes the certname and its parts through fold.
func (s Scope) variables(fold func(string) string) map[string]cty.Value {
	facts := map[string]cty.Value{}
	for name, path := range legacyNames() {
		if v := valueAt(s.Facts, path); !v.IsNull() {
			facts[name] = v
		}
	}
	maps.Copy(facts, attributes(s.Facts))

	variables := maps.Clone(facts)
	variables["environment"] = cty.StringVal("production")
	variables["clientcert"] = cty.StringVal(fold(s.Hostname()))
	maps.Copy(variables, s.Vars)
	variables["trusted"] = s.trusted(fold)
	variables["facts"] = cty.ObjectVal(facts)
	maps.Copy(variables, s.Replace)
	return variables
}

// trusted lays Vars' "trusted" over the host's own, so that giving a certname
// or extensions there does not lose the rest.
func (s Scope) trusted(fold func(string) string) cty.Value {
	given := s.Vars["trusted"]
	certname := cmp.Or(textAt(given, "certname"), s.Hostname())
	hostname, domain, _ := strings.Cut(certname, ".")
	trusted := map[string]cty.Value{
		"certname": cty.StringVal(certname), "hostname": cty.StringVal(hostname), "domain": cty.StringVal(domain),
	}
	maps.Copy(trusted, attributes(given))
	for _, name := range []string{"certname", "hostname", "domain"} {
		if text := textAt(trusted[name], ""); text != "" {
			trusted[name] = doubt.Carry(trusted[name], cty.StringVal(fold(text)))
		}
		if s.Host == "" && textAt(given, "certname") == "" {
			trusted[name] = doubt.Carry(valueAt(s.Facts, "networking.fqdn"), trusted[name])
		}
	}
	return cty.ObjectVal(trusted)
}

// attributes returns the entries of an object or map, and none for anything else.
func attributes(v cty.Value) map[string]cty.Value {
	if v.IsNull() || !v.IsKnown() || !v.Type().IsObjectType() && !v.Type().IsMapType() {
		return nil
	}
	v, marks := v.Unmark()
	entries := v.AsValueMap()
	for name, entry := range entries {
		entries[name] = entry.WithMarks(marks)
	}
	return entries
}

func valueAt(v cty.Value, path string) cty.Value {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		v = attributes(v)[name]
	}
	return v
}

func textAt(v cty.Value, path string) string {
	if v = doubt.Strip(valueAt(v, path)); v.IsNull() || !v.IsKnown() || v.IsMarked() || v.Type() != cty.String {
		return ""
	}
	return v.AsString()
}

// ParseScopeValue reads one value of a hiera5 scope. A string that starts with
// a bracket, a brace or a quote is a literal in Puppet's notation, such as
// {timezone=>'CET'}; any other value is returned as it is. Marks are kept.
func ParseScopeValue(v cty.Value) (cty.Value, error) {
	if v.IsNull() || !v.IsKnown() || v.Type() != cty.String {
		return v, nil
	}
	unmarked, marks := v.Unmark()
	text := strings.TrimSpace(unmarked.AsString())
	if text == "" || !strings.ContainsAny(text[:1], `{['"`) {
		return v, nil
	}
	literal, err := decode.PuppetLiteral(text)
	if err != nil {
		return cty.NilVal, fmt.Errorf("cannot read the scope value: %w; write it like {name=>'text', list=>[1, 2]}", err)
	}
	if v, err = literal.Cty(); err != nil {
		return cty.NilVal, err
	}
	return v.WithMarks(marks), nil
}
