package workload

import (
	"embed"
	"strconv"
	"strings"
	"text/template"
)

// A Config is the name of a file that spells a workload for one tool.
type Config string

// There is a template of each name.
const (
	TOML     Config = "site.toml"
	HCL      Config = "site.hcl"
	Puppet   Config = "site.pp"
	Ansible  Config = "local.yml"
	CFEngine Config = "promises.cf"
)

// Configs lists them all.
func Configs() []Config { return []Config{TOML, HCL, Puppet, Ansible, CFEngine} }

//go:embed templates
var templates embed.FS

// Spell returns the text of a config.
func (w *Workload) Spell(config Config) string {
	name := string(config) + ".tmpl"
	// q quotes as all but CFEngine do, which knows no \n. Ansible has a use for {{ }}.
	parsed := template.Must(template.New(name).Delims("<%", "%>").Funcs(template.FuncMap{
		"q":          strconv.Quote,
		"shell":      func() string { return Shell },
		"folderMode": func() string { return strconv.FormatInt(FolderMode, 8) },
		"fileMode":   func() string { return strconv.FormatInt(FileMode, 8) },
	}).ParseFS(templates, "templates/"+name))
	var text strings.Builder
	if err := parsed.Execute(&text, w); err != nil {
		panic(err) // the templates are part of the program
	}
	return text.String()
}
