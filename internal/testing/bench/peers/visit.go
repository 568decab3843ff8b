package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
)

const (
	managedRoot = "/srv/bench"
	markerFile  = "/etc/hpt-test-host" // written by recipe.sh

	describeMachine = `echo "$(nproc) cores of $(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo)," \
		"$(awk '/^MemTotal/ { printf "%.0f", $2 / 1048576 }' /proc/meminfo) GiB, Linux $(uname -r | cut -d- -f1)," \
		"Debian $(cat /etc/debian_version), $(findmnt -no FSTYPE /srv)"`
)

// A visitor is root in a throwaway host, and fills in a finding.
type visitor struct {
	finding
	tool   tool
	load   *workload.Workload
	system system
	git    *gitServer
}

// makeVisit prints a finding, which also says if the visit failed half way.
func makeVisit(encoded string) error {
	if _, err := os.Stat(markerFile); err != nil {
		return fmt.Errorf("a visit adds accounts, and this is no throwaway host: %w", err)
	}
	v := &visitor{system: system{etc: "/etc", managed: managedRoot}}
	if err := json.Unmarshal([]byte(encoded), &v.visit); err != nil {
		return err
	}
	v.Samples, v.Checks = map[rowName][]sample{}, map[checkName][]string{}
	if err := v.run(); err != nil {
		v.Error = err.Error()
	}
	return json.NewEncoder(os.Stdout).Encode(v.finding)
}

func (v *visitor) run() error {
	if err := v.prepare(); err != nil {
		return err
	}
	if err := v.converge(); err != nil {
		return err
	}
	for _, name := range v.Rows {
		var err error
		switch name {
		case once, large, realistic:
			err = v.measureCommand(name)
		case daemonTOML, realisticDaemon:
			err = v.measureDaemon(name, workload.TOML)
		case daemonHCL:
			err = v.measureDaemon(name, workload.HCL)
		}
		if err != nil {
			return fmt.Errorf("in the row %s: %w", name, err)
		}
	}
	return nil
}

func (v *visitor) prepare() (err error) {
	v.tool, _ = toolNamed(v.Tool)
	v.git = serveGit()
	if v.isRealistic() {
		v.load, err = realisticHost(v.git)
	} else {
		v.load, err = workload.New(managedRoot, v.Size)
	}
	if err != nil {
		return err
	}
	if v.Version, err = shell(v.tool.version); err != nil {
		return err
	}
	if v.Machine, err = shell(describeMachine); err != nil {
		return err
	}
	if err := writeFile("/etc/hpt-agent/agent.toml", fmt.Sprintf("source = %q\nschedule = \"@every 24h\"\n", v.git.urlOf(sourceRepository))); err != nil {
		return err
	}
	return v.install(v.tool, v.tool.config, v.load)
}

// install puts a config where the tool reads it.
func (v *visitor) install(t tool, config workload.Config, load *workload.Workload) error {
	if t.name == hptAgent {
		return v.git.publish(sourceRepository, load.Repository(config))
	}
	return writeTree(t.dir, load.Repository(config))
}

// converge makes the first run.
func (v *visitor) converge() error {
	t := v.tool
	if t.seeded && slices.Contains(v.Rows, large) {
		t, _ = toolNamed(hptAgent)
		if err := v.install(t, t.config, v.load); err != nil {
			return err
		}
	}
	if err := flushDisk(); err != nil {
		return err
	}
	taken, err := measure(t.command)
	if err != nil {
		return err
	}
	wrong := v.system.differences(v.load)
	if t.name == v.Tool {
		v.note(reached, wrong)
	}
	if len(wrong) > 0 {
		return fmt.Errorf("%s did not converge the host", t.title)
	}
	if slices.Contains(v.Rows, first) {
		v.Samples[first] = []sample{taken}
	}
	return nil
}

func (v *visitor) measureCommand(name rowName) error {
	run := func() (sample, error) { return measure(v.tool.command) }
	if err := v.repeat(name, run); err != nil {
		return err
	}
	if v.tool.briefRepair && !v.isRealistic() {
		// Every workload begins with this one.
		brief, err := workload.New(managedRoot, 100)
		if err != nil {
			return err
		}
		if err := v.install(v.tool, v.tool.config, brief); err != nil {
			return err
		}
	}
	return v.checkRepair(run)
}

func (v *visitor) measureDaemon(name rowName, config workload.Config) (err error) {
	if err := v.install(v.tool, config, v.load); err != nil {
		return err
	}
	d, err := startDaemon()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.stop()) }()
	if err := v.repeat(name, d.measure); err != nil {
		return err
	}
	return v.checkRepair(d.measure)
}

// repeat measures runs that should change nothing.
func (v *visitor) repeat(name rowName, run func() (sample, error)) error {
	if err := flushDisk(); err != nil {
		return err
	}
	before := v.system.stamps()
	for range v.tool.runs[name] {
		polls := v.git.polls.Load()
		taken, err := run()
		if err != nil {
			return err
		}
		if v.Tool == hptAgent && v.git.polls.Load() == polls {
			return errors.New("the run did not poll its source")
		}
		v.Samples[name] = append(v.Samples[name], taken)
	}
	v.note(untouched, append(before.differences(v.system.stamps()), v.system.differences(v.load)...))
	return nil
}

// checkRepair shows that the measured runs would have noticed a change.
func (v *visitor) checkRepair(run func() (sample, error)) error {
	var path string
	if v.isRealistic() {
		path = v.load.Mirrors[0].Path + "/d0/f42"
	} else {
		path = v.load.Files[42].Path
	}
	if err := spoil(path); err != nil {
		return err
	}
	if _, err := run(); err != nil {
		return err
	}
	v.note(repaired, v.system.differences(v.load))
	return nil
}

// note records that a check was made, and the first of what it found wrong.
func (v *visitor) note(name checkName, wrong []string) {
	const shown = 3
	if len(wrong) > shown {
		wrong = append(wrong[:shown], fmt.Sprintf("and %d more", len(wrong)-shown))
	}
	v.Checks[name] = slices.Concat(v.Checks[name], wrong)
}

// flushDisk keeps a tool that syncs from paying for what was written before it began.
func flushDisk() error {
	_, err := shell("sync --file-system /srv")
	return err
}
