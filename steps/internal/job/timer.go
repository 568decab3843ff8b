package job

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	unitfile "github.com/coreos/go-systemd/v22/unit"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/service"
	"github.com/hpt-agent/hpt-agent/steps/internal/unit"
)

// TimerKind returns the timer kind.
func TimerKind() *step.Kind {
	return &step.Kind{
		Name:     "timer",
		Doc:      "Runs a command on a schedule, as a systemd timer.",
		New:      func() step.Declared { return new(Timer) },
		Prune:    unit.Prune,
		Rollback: unit.Rollback(func(s step.Step) unit.Definition { return s.(*Timer).definition() }),
	}
}

// Timer keeps a timer unit active and enabled, with the service that it starts.
type Timer struct {
	Job
	Splay      time.Duration `hpt:"splay" doc:"Longest delay of each run; a host keeps to one delay, which differs from other hosts'."`
	Persistent bool          `hpt:"persistent" doc:"Make up at boot for a run that was missed while the host was off."`
}

var (
	_ step.Noter     = (*Timer)(nil)
	_ step.Validator = (*Timer)(nil)
	_ service.Keeper = (*Timer)(nil)
)

func (t *Timer) stem() string { return fileName(strings.TrimSuffix(t.Name, ".timer"), ".") }

// Keeps returns the state that the timer is to be in. Starting one that is for each boot
// would run it at once.
func (t *Timer) Keeps() *service.Service {
	state := &service.Service{Name: t.stem() + ".timer"}
	if !t.Absent {
		if state.Enabled = new(true); !isAtBoot(t.Schedule) {
			state.Running = new(true)
		}
	}
	return state
}

// definition has no texts, which only Check needs.
func (t *Timer) definition() unit.Definition {
	stem := unit.Folder + t.stem()
	return unit.Definition{
		State:     t.Keeps(),
		Files:     []unit.File{{Path: stem + ".timer"}, {Path: stem + ".service"}, {Path: stem + ".timer-env", Private: true}},
		Absent:    t.Absent,
		NoRestart: isAtBoot(t.Schedule),
		IsOn:      service.IsTimerOn,
	}
}

// Footprint claims the timer and its files, and needs the account.
func (t *Timer) Footprint() step.Footprint {
	footprint := t.definition().Footprint()
	footprint.Needs = t.needs()
	return footprint
}

// Note is for pruning.
func (t *Timer) Note(*step.Host) string { return t.definition().Note() }

// Validate refuses a schedule that systemd would, or that never comes.
func (t *Timer) Validate() error {
	if t.Absent {
		return nil
	}
	var refuse step.Refusals
	t.validate(&refuse)
	_, err := parseSchedule(t.Schedule)
	refuse.Blame("schedule", err)
	for _, name := range t.variables() {
		refuse.If(!utf8.ValidString(t.Env[name]), "env", name+" is not UTF-8, which systemd requires")
	}
	return refuse.Err()
}

// Check compares the files, and whether the timer is on.
func (t *Timer) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	d := t.definition()
	if err := t.refuseOthersUnits(host, d); err != nil {
		return step.Change{}, err
	}
	if t.Absent {
		return d.Check(ctx, host, turn)
	}
	when, err := parseSchedule(t.Schedule)
	if err == nil {
		err = t.checkUser(ctx, host)
	}
	if err != nil {
		return step.Change{}, err
	}
	d.Files[0].Text, d.Files[1].Text, d.Files[2].Text = t.timerText(when), t.serviceText(d.Files[2].Path), t.environmentText()
	return d.Check(ctx, host, turn)
}

// refuseOthersUnits keeps a timer called nginx from taking the place of that service.
func (t *Timer) refuseOthersUnits(host *step.Host, d unit.Definition) error {
	var other string
	if !t.Absent {
		other = unit.Provider(host, t.stem()+".service")
	}
	if _, noTimer := host.FS.Lstat(d.Files[0].Path); noTimer != nil {
		have, err := host.ReadTextFile(d.Files[1].Path)
		if err != nil || have.Info != nil && !strings.Contains(string(have.Data), t.description()) {
			other = d.Files[1].Path
		}
	}
	if other != "" {
		return fmt.Errorf("cannot manage the timer %s: its service would take the place of %s; give the step another name", t.stem(), other)
	}
	return nil
}

func (t *Timer) description() string { return "Scheduled job " + t.stem() }

func (t *Timer) timerText(when schedule) string {
	options := []*unitfile.UnitOption{unitfile.NewUnitOption("Unit", "Description", t.description())}
	set := func(name, value string) { options = append(options, unitfile.NewUnitOption("Timer", name, value)) }
	if when.atBoot {
		set("OnBootSec", "0")
	}
	for _, calendar := range when.calendars {
		set("OnCalendar", calendar)
	}
	set("AccuracySec", "1s") // by default, systemd may be a minute late
	if t.Splay > 0 {
		set("RandomizedDelaySec", fmt.Sprintf("%dms", t.Splay.Milliseconds()))
		set("FixedRandomDelay", "true")
	}
	if t.Persistent {
		set("Persistent", "true")
	}
	return unit.Serialize(append(options, unitfile.NewUnitOption("Install", "WantedBy", "timers.target")))
}

func (t *Timer) serviceText(environmentFile string) string {
	options := []*unitfile.UnitOption{unitfile.NewUnitOption("Unit", "Description", t.description())}
	set := func(name, value string) { options = append(options, unitfile.NewUnitOption("Service", name, value)) }
	set("Type", "oneshot")
	set("User", t.user())
	set("WorkingDirectory", "-~")
	if len(t.Env) > 0 {
		set("EnvironmentFile", environmentFile) // systemd shows Environment to every user
	}
	set("ExecStart", "/bin/sh -c "+strings.ReplaceAll(unit.Quote(t.command()), "$", "$$"))
	return unit.Serialize(options)
}

var environmentEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")

func (t *Timer) environmentText() string {
	var text strings.Builder
	for _, name := range t.variables() {
		text.WriteString(name + `="` + environmentEscaper.Replace(t.Env[name]) + "\"\n")
	}
	return text.String()
}
