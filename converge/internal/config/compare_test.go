package config_test

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func TestNullDataDecidesNothing(t *testing.T) {
	tell(t, computing(map[string]string{
		`hiera("none") != "production"`:   noneIsNull,
		`true == hiera("none")`:           noneIsNull,
		`hiera("none") == hiera("none")`:  noneIsNull,
		`contains(["db"], hiera("none"))`: noneIsNull,
		`contains([hiera("none")], "db")`: noneIsNull,
		`index(hiera("holes"), "b")`:      holeIsNull,
		`merge({a = 1}, hiera("none"))`:   noneIsNull,
		`jsonencode(hiera("ann"))`:        keysIsNull + "...If null is meant, write null",
		`yamlencode({a = hiera("ann")})`:  keysIsNull,
	}))
}

func TestAMisreadNumberDecidesNothing(t *testing.T) {
	tell(t, computing(map[string]string{
		`contains(["1.10"], hiera("tenth"))`:          tenthIsRead,
		`contains(toset([hiera("tenth")]), "1.10")`:   tenthIsRead,
		`hiera("tenth") == lower("1.10")`:             tenthIsRead,
		`setintersection(["1.10"], [hiera("tenth")])`: tenthIsRead,
		`contains(hiera("versions"), "8.0")`:          "data/common.yaml:10: error: 8.0 is read as the number",
		`contains(["no"], hiera("ssh.root"))`:         "data/common.yaml:26: error: the word no is read as the boolean",
		`hiera("mode") == 755`:                        "data/common.yaml:7: error: 0755 is read as the number 493",
		`hiera("mode") > 700`:                         "data/common.yaml:7: error: 0755 is read as the number 493",
		`contains(hiera("versions"), "7.4")`:          `site.hcl:1: error: the number 7.4 is compared with the text "7.4"`,
		`hiera("app.port") != "80"`:                   `site.hcl:1: error: the number 80 is compared with the text "80"`,

		`setsubtract(["8.0", "9"], [hiera("eight")])`:                                                   `["9"]`,
		`[contains(["80", 80], hiera("app.port")), hiera("app.port") == "auto", hiera("tenth") == 1.1]`: "[true,false,true]",
	}))
}

func TestAFractionKeepsItsDigitsInJSON(t *testing.T) {
	tell(t, computing(map[string]string{
		`[jsonencode({r = hiera("tenth")}), yamlencode({r = 0.50})]`: `["{\"r\":1.10}","\"r\": 0.50\n"]`,
		`jsonencode([hiera("mode")])`:                                "data/common.yaml:7: error: 0755 is read as the number 493",
	}))
}

func TestDecodedYAMLHasTheDoubtsOfHieraData(t *testing.T) {
	const data = "v: 1.10\nuser:\nk: 1\nk: 2\nroot: no\nbase: &b {v: 8.0, a: 1}\nuse: {<<: *b, a: 2}\nlist: [22:22, 007]\n"
	var stories []story
	for expression, want := range map[string]string{
		`local.y.v`:                     "<yamldecode>:1: error: 1.10 is read as the number 1.1...It is used at site.hcl:3",
		`local.y.user`:                  "<yamldecode>:2: error: the value is null",
		`local.y.k`:                     `<yamldecode>:4: error: the key "k" is written twice, so its value on line 3 is lost`,
		`local.y.root`:                  "<yamldecode>:5: error: the word no is read as the boolean false",
		`local.y.list[1]`:               "<yamldecode>:8: error: 007 is read as the number 7",
		`yamldecode(sensitive("1.10"))`: "<yamldecode>:1: error: a secret would become other text",
		`"/${local.y.use.v} ${local.y.use.a} ${local.y.list[0]} ${!local.y.root}"`: "",
	} {
		s := story{name: expression, steps: lines(`user.u shell="/8.0 2 22:22 true"`)}
		s.repo = repo{"v.yaml": data, "site.hcl": `locals { y = yamldecode(file("v.yaml")) }` + "\n" + resource("user", "u", "shell = "+expression)}
		if want != "" {
			s.diags = lines(want)
		}
		stories = append(stories, s)
	}
	tell(t, stories)
}

func TestANumberInAnExpressionKeepsItsDigits(t *testing.T) {
	tell(t, computing(map[string]string{
		`"é ${1.10} ${true ? 8.0 : 9} ${format("%v", 2.50)} ${2.0 * 1} ${max(1.50, 1)}"`: `"é 1.10 8.0 2.50 2 1.5"`,
		`"a${007}"`: "site.hcl:1: error: 007 is read as the number 7",
	}))
	tell(t, []story{
		{name: "TOML", repo: repo{"site.toml": "[[user]]\nname = 'u'\ngroups = ['a${{ 1.10 }}', '${{ 8.0 }}']"}, steps: lines(`user.u groups=["a1.10","8.0"]`)},
		{name: "a template", repo: repo{"t": "a\n${1.10}", "site.hcl": `output "o" { value = templatefile("t") }`}, steps: lines(`output o="a\n1.10"`)},
	})
	site := hclSite(`variable "v" { type = number }` + "\n" + `variable "l" { type = list(number) }` + "\n" + `output "o" { value = "${var.v} ${var.l[0]} ${var.v + 1}" }`)
	tell(t, []story{{name: "--var", repo: site, steps: lines(`output o="1.10 8.0 2.1"`)}}, func(options *config.Options) {
		options.Vars = map[string]string{"v": "1.10", "l": "[8.0]"}
	})
}
