package config

import (
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// warnOfBareName finds ${NAME} in the text of a TOML attribute, where NAME is a local or a
// variable. It passes over scripts, and over text that has a variable of that name itself.
func (d *stepDecoder) warnOfBareName(chosen choice) {
	if !chosen.part.source.foldCase || chosen.field.Script || !chosen.isPlainText() || secret.On(chosen.value) {
		return
	}
	text := schema.Text(chosen.Value)
	if !strings.Contains(text, "${") || strings.HasPrefix(text, "#!") {
		return
	}
	for _, rest := range strings.Split(text, "${")[1:] {
		name, _, closed := strings.Cut(rest, "}")
		for _, meant := range []string{"local." + name, "var." + name} {
			if !closed || chosen.part.module.definitions[meant] == nil {
				continue
			}
			if !isSetIn(text, name) {
				d.diags.Report(diag.About("literal", chosen.Warning(fmt.Sprintf("${%s} is plain text in a TOML string", name),
					fmt.Sprintf(`For the value of %s, write ${{ %[1]s }}. If the text is meant as it is, write ${{ "$" }}{%s}.`, meant, name))))
			}
			return
		}
	}
}

// isSetIn reports whether text gives a variable its value as a shell would.
func isSetIn(text, name string) bool {
	text = strings.ReplaceAll(text, name+"=${"+name+"}", "")
	return strings.Contains(text, name+"=") || strings.Contains(text, "for "+name+" in") || strings.Contains(text, "$"+name)
}
