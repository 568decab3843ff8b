package config_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/funcs"
)

func outputting(expr string) repo { return hclSite("output \"o\" {\nvalue = " + expr + "\n}") }

func TestFunctionsPage(t *testing.T) {
	page, err := os.ReadFile("../../../docs/functions.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range funcs.Library(struct{ funcs.Host }{}) {
		if !regexp.MustCompile("(?m)^\\| `(.*\\()?" + name + `\(`).Match(page) {
			t.Errorf("the page does not list %s", name)
		}
	}
	examples := regexp.MustCompile("(?m)^\\| `([^`]+)` \\| `([^`]+)` \\|$").FindAllStringSubmatch(string(page), -1)
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, example := range examples {
		if got := show(mustCompile(t, outputting(example[1]).options()).Outputs[0].Value); got != example[2] {
			t.Errorf("%s = %s, but the page says %s", example[1], got, example[2])
		}
	}
}

func TestFunctionsKeepSecrets(t *testing.T) {
	for _, expr := range lines(
		"sha256(S)", "base64encode(S)", "shellquote([S])", `replace("a", "a", S)`, "jsonencode({a = S})", "yamlencode([S])", "length(S)",
		`coalesce(S, "a")`, `lookup({a = S}, "a")`, `lookup({a = 1}, S, 2)`, `join("", [S])`, `format("%s", S)`, "toset([S])", "distinct([S, S])", "try(S, 1)", `hiera("none", S)`,
		`"%{ for x in [1] }${S}%{ endfor }"`, `S == "" ? 1 : 2`,
	) {
		r := outputting(strings.ReplaceAll(expr, "S", `env("TOKEN")`))
		tell(t, []story{{name: expr, repo: r, steps: lines("output o=(sensitive)")}})
		tell(t, []story{{name: expr + " offline", repo: r, steps: lines("output o=(sensitive)")}}, offline)
	}
	tell(t, []story{{
		name:  "but not their neighbours",
		repo:  outputting(`[length([sensitive("x")]), lookup({a = 1, b = sensitive("x")}, "a"), nonsensitive(sensitive("x")), env_optional("UNSET")]`),
		steps: lines(`output o=[1,1,"x",""]`),
	}})
}

func TestDistinctAndSplatsOfSplats(t *testing.T) {
	for expr, want := range map[string]string{
		"distinct([])":                                "[]",
		"distinct([null, null])":                      "[null]",
		`distinct(["b", null, "a", "b", null])`:       `["b",null,"a"]`,
		"distinct([{a = [2]}, {a = [1]}, {a = [2]}])": `[{"a":[2]},{"a":[1]}]`,
		"[{a = [{b = 1}, {b = 2}]}][*].a[*].b":        "[[1,2]]",
	} {
		tell(t, []story{{name: expr, repo: outputting(expr), steps: lines("output o=" + want)}})
	}
}

func TestFunctionErrors(t *testing.T) {
	for expr, want := range map[string]string{
		`base64decode("!")`:               "not base64",
		`cidrhost("10.0.0.0/30", 4)`:      "no room",
		`cidrsubnet("10.0.0.0/30", 3, 0)`: "0 to 2 bits",
		`cidrhost("10.0.0.0", 1)`:         "not a prefix",
		`lookup({}, "a")`:                 "add a default",
		`indent(-1, "\n")`:                "cannot take",
		`upper()`:                         "enough function arguments",
		`1 / 0`:                           "division by zero",
	} {
		_, diags := config.Compile(t.Context(), outputting(expr).options())
		expectMessages(t, diags, "site.hcl:2: error:..."+want)
	}
}
