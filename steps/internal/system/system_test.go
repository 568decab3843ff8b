package system

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestWhatIsNoNameIsRefused(t *testing.T) {
	h := steptest.NewHost(t)
	h.Refuses(&System{}, "hostname")
	for _, text := range []string{"", "-x", "a b", "a\nb", "$(id)", "../x", `a"b`} {
		h.Refuses(&System{Hostname: &text}, "hostname")
		h.Refuses(&System{Timezone: &text}, "timezone")
		h.Refuses(&System{Locale: &text}, "locale")
		h.Refuses(&System{Locales: []string{text}}, "locales")
	}
	h.Refuses(&System{Hostname: new(strings.Repeat("a", 65))}, "hostname")
}

func TestZoneAndLocalesAreSetAndGivenBack(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	const files = "cat /etc/timezone /etc/default/locale; readlink /etc/localtime"
	h.Sh(`printf '# ours\nLANG="C"\nLC_TIME=C' >/etc/default/locale`)
	before := h.Sh(files)

	for _, zone := range []string{"Europe/Berlim", "Europe", "leapseconds", "localtime"} {
		h.Misses(&System{Timezone: &zone, Locale: new("C.UTF-8")}, zone)
	}
	h.Misses(&System{Timezone: new("Asia/Tokyo"), Locales: []string{"xx_XX.UTF-8"}}, "xx_XX")
	h.Expect(files, before)

	s := &System{Timezone: new("Asia/Tokyo"), Locale: new("de_DE@euro"), Locales: []string{"de_DE@euro", "en_US.ISO-8859-15", "C.UTF-8"}}
	h.Converge(s, "update; de_DE@euro absent>generated; en_US.ISO-8859-15 absent>generated; /etc/locale.gen different>as declared; "+
		"timezone Etc/UTC>Asia/Tokyo; /etc/timezone different>as declared; LANG in /etc/default/locale C>de_DE@euro")
	h.Expect(". /etc/default/locale; unset LC_TIME; LC_ALL=$LANG date -d @0 '+%A %Z'", "Donnerstag JST")
	h.Expect("grep ^[a-z] /etc/locale.gen", "de_DE@euro ISO-8859-15\nen_US.ISO-8859-15 ISO-8859-15")

	h.Converge(&System{Locales: []string{"en_US.iso885915"}, Absent: true}, "remove; en_US.iso885915 generated>absent; /etc/locale.gen different>as declared")
	h.Converge(h.Orphan(Kind(), s, false), "remove; timezone Asia/Tokyo>Etc/UTC; /etc/timezone different>as declared; LANG in /etc/default/locale de_DE@euro>C")
	h.Expect(files, strings.Replace(before, `"C"`, "C", 1))
	h.Expect("locale -a | grep -e de_DE@ -e en_US", "de_DE@euro")
}
