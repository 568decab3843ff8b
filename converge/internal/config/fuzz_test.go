package config_test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

// compileAlone compiles one file that cannot reach the network or the host, and
// checks that each fault has its place.
func compileAlone(t *testing.T, name string, data []byte, template string) {
	t.Helper()
	text, ok := fuzztest.Text(data)
	if !ok {
		return
	}
	var file *syntax.File
	fuzztest.Bounded(t, 8<<20, 20_000, len(text), func() { file, _ = syntax.Parse(name, path.Ext(name), text) })
	// Even offline, imports and modules are fetched.
	mayFetch := func(b *syntax.Block) bool {
		return !slices.Contains(lines("resource", "locals", "variable", "output"), b.Type)
	}
	if file != nil && (len(file.Attributes) > 0 || slices.ContainsFunc(file.Blocks, mayFetch)) {
		return
	}
	files := repo{name: string(data), "t": template}
	options := files.options()
	offline(&options)
	compiled, diags := config.Compile(t.Context(), options)
	if (compiled == nil) != diags.HasErrors() {
		t.Fatalf("compiled = %v, with %q", compiled, messages(diags))
	}
	for _, d := range diags {
		// The end of a file may be the line after its last.
		if source, ok := files[d.File]; !ok || d.Line < 1 || d.Line > fuzztest.Lines([]byte(source))+1 {
			t.Fatalf("a fault has no place: %q", messages(diags))
		}
	}
}

func FuzzTOML(f *testing.F) {
	f.Add([]byte(`[locals]
m = {a = [1, 0x2, 2.5], "b.c" = 1979-05-27}
[variable.v]
type = "list(string)"
default = ["x"]
[[file]]
for_each = '${{ local.m }}'
dest = "/${{ each.key }}"
content = """
$${{ ${{ upper(var.v[0]) }}\u0301"""
perms = 0o644
notify = ["service.*"]
[[service]]
name = "s"
when = '${{ facts.os.family == "Debian" }}'
lifecycle.ignore_changes = ["running"]
[[exec]]
cmd = "true"
env = {A = 1}
`))
	f.Add([]byte("[[file]]\nperms = 0644\n[file]\n"))
	f.Fuzz(func(t *testing.T, data []byte) { compileAlone(t, "site.toml", data, "") })
}

func FuzzHCL(f *testing.F) {
	f.Add([]byte(`variable "v" {
  type    = object({a = optional(number, 1)})
  default = {}
  validation {
    condition     = var.v.a > 0
    error_message = "no"
  }
}
locals { l = [for i, x in ["a", "b"] : "${x}${i}" if x != ""] }
resource "file" "f" {
  count      = length(local.l)
  dest       = "/${local.l[count.index]}"
  content    = <<-E
    %{ for x in local.l ~} ${x} %{ endfor }
  E
  depends_on = [user.u]
  lifecycle { ignore_changes = [perms] }
}
resource "user" "u" { groups = local.l[*] } /* c */
output "o" { value = file.f[0].dest }
`))
	f.Add([]byte("resource {\n a = \"${x%/*}\"\n"))
	f.Fuzz(func(t *testing.T, data []byte) { compileAlone(t, "site.hcl", data, "") })
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`[{"//": "${", "locals": {"m": {"${1}": [null, 1e3, true]}}},
{"resource": {"file": [{"f": {"dest": "/f", "content": "%{ if true }${jsonencode(local.m)}%{ endif }", "perms": 644, "depends_on": ["group.g"]}}],
"group": {"g": {"lifecycle": [{"prevent_destroy": true}]}}}}]`))
	f.Add([]byte("{\"locals\": 1,\n}"))
	f.Fuzz(func(t *testing.T, data []byte) { compileAlone(t, "site.hcl.json", data, "") })
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"a\n%{ for k, v in m ~}\n${k}=${v[0]} $${x}\n%{ endfor }%{ if !true }b%{ else }${-1 % 2}%{ endif }",
		`${format("%5.2f %[1]v %q", 1.5, "a")}${indent(2, "a\nb")}${replace("ab", "/(a)/", "$1")}${join(",", formatlist("%s", keys(m)))}`,
		`${cidrhost("10.0.0.0/24", -1)}${cidrsubnet("fd00::/56", 8, 2)}${cidrnetmask("10.0.0.0/8")}${shellquote(["a'"])}${base64decode("YQ==")}`,
		`${yamlencode(yamldecode("a: &a [1]\nb: *a"))}${jsondecode("[1]")[0]}${csvdecode("a\n1")[0].a}${try(m.x, lookup(m, "y", 1))}`,
		`${parseint("ff", 16)}${substr("abc", 1, -1)}${regexall("a.", "ab")[0]}${timeadd("2024-01-01T00:00:00Z", "1h")}${pow(2, 3)}${length(setproduct(range(2), m.a[*]))}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, template string) {
		compileAlone(t, "site.hcl", []byte(`output "o" { value = templatefile("t", {m = {a = [1]}}) }`), template)
	})
}

func FuzzCovers(f *testing.F) {
	f.Add("file.*/b*", "file./a/b")
	f.Add("module.m", `module.m["a"].file.f`)
	f.Fuzz(func(t *testing.T, pattern, address string) {
		got := desired.Covers(pattern, address)
		reference, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		if err == nil && utf8.ValidString(address) && strings.Contains(pattern, "*") && got != reference.MatchString(address) {
			t.Fatalf("covers = %t, unlike %s", got, reference)
		}
	})
}
