// Package unit is the unit kind: it writes a systemd unit or a drop-in. The file kind
// keeps the file and the service kind the unit's state; this package joins the two.
package unit

import (
	"context"
	"path"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/service"
)

// Kind returns the unit kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:      "unit",
		Doc:       "Keeps a systemd unit or drop-in, and restarts the unit when that changes.",
		New:       func() step.Declared { return new(Unit) },
		Qualifier: "dropin",
		Prune:     Prune,
		Rollback:  Rollback(func(s step.Step) Definition { return s.(*Unit).definition() }),
	}
}

// Unit keeps a file in /etc/systemd/system.
type Unit struct {
	Name     string     `hpt:"name,required,public" doc:"Name of the unit; one without a suffix such as .timer is a .service."`
	DropIn   string     `hpt:"dropin,public" doc:"Name of a drop-in to keep for the unit, in the place of its own file."`
	Unit     cty.Value  `hpt:"unit,spelled" doc:"The [Unit] section, as a map; a list gives one line for each item."`
	Service  cty.Value  `hpt:"service,spelled" doc:"The [Service] section, whose Environment may be a map."`
	Socket   cty.Value  `hpt:"socket,spelled" doc:"The [Socket] section."`
	Timer    cty.Value  `hpt:"timer,spelled" doc:"The [Timer] section."`
	Path     cty.Value  `hpt:"path,spelled" doc:"The [Path] section."`
	Mount    cty.Value  `hpt:"mount,spelled" doc:"The [Mount] section."`
	Install  cty.Value  `hpt:"install,spelled" doc:"The [Install] section."`
	Content  *step.Text `hpt:"content" doc:"The whole file as systemd reads it, in the place of the sections."`
	Enabled  *bool      `hpt:"enabled" doc:"Whether the unit starts at boot."`
	Running  *bool      `hpt:"running" doc:"Whether the unit runs now."`
	OnChange string     `hpt:"on_change" enum:"restart,reload" default:"restart" doc:"What a notification does to the running unit; a changed file always restarts it."`
	Command  string     `hpt:"validate,script" doc:"Shell command that must succeed before any start, restart or reload."`
	Absent   bool       `hpt:"absent" doc:"Remove the file; a unit that has no other is stopped and disabled first."`
}

var (
	_ step.Noter     = (*Unit)(nil)
	_ step.Validator = (*Unit)(nil)
	_ service.Keeper = (*Unit)(nil)
)

// names returns the unit's full name and its file.
func (u *Unit) names() (name, file string) {
	name, _ = service.UnitName(u.Name) // Validate has
	if u.DropIn == "" {
		return name, Folder + name
	}
	return name, Folder + name + ".d/" + strings.TrimSuffix(u.DropIn, ".conf") + ".conf"
}

// Keeps returns the state that the unit is to be in.
func (u *Unit) Keeps() *service.Service {
	name, _ := u.names()
	if u.Absent {
		return &service.Service{Name: name}
	}
	return &service.Service{Name: name, Enabled: u.Enabled, Running: u.Running, OnChange: u.OnChange, Command: u.Command}
}

// definition has no text, which only Check needs.
func (u *Unit) definition() Definition {
	name, file := u.names()
	// To restart one of these would restart all that is in it, and rereading is enough.
	isGroup := path.Ext(name) == ".slice" || path.Ext(name) == ".target" || path.Ext(name) == ".scope"
	return Definition{State: u.Keeps(), Files: []File{{Path: file}}, Absent: u.Absent, NoRestart: isGroup}
}

// Footprint claims the file and, with enabled or running, the unit.
func (u *Unit) Footprint() step.Footprint { return u.definition().Footprint() }

// Note is for pruning.
func (u *Unit) Note(*step.Host) string { return u.definition().Note() }

// Validate refuses a name or a text that systemd would not take as it is meant.
func (u *Unit) Validate() error {
	var refuse step.Refusals
	name, _ := u.names()
	_, err := service.UnitName(strings.Replace(name, "@.", "@instance.", 1))
	refuse.Blame("name", err)
	refuse.If(isTemplate(name) && u.Enabled != nil, "enabled", "a template has no state; give one of its instances a service step")
	refuse.If(isTemplate(name) && u.Running != nil, "running", "a template has no state; give one of its instances a service step")
	refuse.If(strings.HasPrefix(u.DropIn, ".") || strings.ContainsFunc(u.DropIn, func(c rune) bool { return c == '/' || c < ' ' }), "dropin", "it must be the name of a file that is not hidden, such as limits")
	if u.Absent {
		return refuse.Err()
	}
	const shown = "systemd shows a unit's settings to every user, so it cannot hold a secret; keep that in a file step, and name the file in EnvironmentFile or LoadCredential"
	refuse.If(u.Content != nil && u.Content.Secret, "content", shown)
	for _, s := range u.sections() {
		refuse.If(secret.In(s.table), s.attribute(), shown)
		refuse.If(u.Content != nil, s.attribute(), "content is the whole file; keep only one of them")
		refuse.If(s.name != "Unit" && s.name != "Install" && "."+s.attribute() != path.Ext(name), s.attribute(), "systemd ignores this section in "+name+"; end name in ."+s.attribute())
	}
	if err := refuse.Err(); err != nil {
		return err
	}
	text, err := u.render()
	if err == nil && u.DropIn == "" && u.Enabled != nil && *u.Enabled && installSection(text) == "" {
		err = step.Invalid("enabled", `the unit has no [Install] section, so nothing would start it; add install = { WantedBy = "multi-user.target" }`)
	}
	return err
}

// Check compares the file, and the unit's state.
func (u *Unit) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	d := u.definition()
	if !u.Absent {
		var err error
		if d.Files[0].Text, err = u.render(); err != nil {
			return step.Change{}, err
		}
	}
	return d.Check(ctx, host, turn)
}

func isTemplate(name string) bool { return strings.HasSuffix(name, "@"+path.Ext(name)) }
