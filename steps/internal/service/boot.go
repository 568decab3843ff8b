package service

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	unitfile "github.com/coreos/go-systemd/v22/unit"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const maxUnitFileSize = 1 << 20

// planBoot decides what enabled asks for, in each state that a unit file can have.
func (s *Service) planBoot(host *step.Host, todo *plan) error {
	if s.Enabled == nil {
		return nil
	}
	u, want := todo.unit, *s.Enabled
	switch u.fileState {
	case "enabled":
		todo.disable = !want
	case "enabled-runtime":
		// Generators link units in that way, also those that nothing else can enable.
		own, err := enablingMakesLink(host, u)
		if err != nil {
			return err
		}
		todo.enable, todo.disable = want && own, !want
		if want && !own {
			todo.warning = noInstallSection(u)
		}
	case "", "disabled", "linked", "linked-runtime", "masked", "masked-runtime":
		todo.enable = want
	case "static":
		todo.warning = noInstallSection(u)
	case "indirect":
		// systemd also says this of a disabled unit that someone gave an alias.
		own, err := enablingMakesLink(host, u)
		if err != nil {
			return err
		}
		todo.enable = want && own
		if !own {
			todo.warning = fmt.Sprintf("enabled has no effect on %s; set it on the units that its Also= line names", u.name)
		}
	case "generated", "transient":
		if want != u.pulledIn {
			return fmt.Errorf("cannot set enabled = %t on %s: it is a %s unit; change what it is made from, such as /etc/fstab or the links to an init script",
				want, u.name, u.fileState)
		}
	case "bad":
		return fmt.Errorf("cannot tell whether %s is enabled: systemd says %q of its file, and systemd-analyze verify says more", u.name, u.fileError)
	default:
		return fmt.Errorf("cannot tell whether %s is enabled: systemd calls its unit file %q", u.name, u.fileState)
	}
	return nil
}

func noInstallSection(u *unit) string {
	return fmt.Sprintf("enabled has no effect on %s, which has no [Install] section", u.name)
}

// enablingMakesLink reports whether enabling the unit makes any link to it.
func enablingMakesLink(host *step.Host, u *unit) (bool, error) {
	if u.file == "" {
		return true, nil // provisionally: systemd has yet to read the file
	}
	for _, file := range append([]string{u.file}, u.dropIns...) {
		text, err := host.FS.ReadFile(file, maxUnitFileSize)
		if err != nil {
			return false, err
		}
		options, err := unitfile.DeserializeOptions(bytes.NewReader(text))
		if err != nil {
			return false, fmt.Errorf("cannot read %s: %w", file, err)
		}
		if slices.ContainsFunc(options, func(o *unitfile.UnitOption) bool { return o.Section == "Install" && o.Name != "Also" }) {
			return true, nil
		}
	}
	return false, nil
}

// relink enables, disables and masks as planned. systemd keeps two sets of
// links, one for good and one until reboot, and switching off clears both.
func relink(ctx context.Context, host *step.Host, todo plan) error {
	if !todo.enable && !todo.disable && !todo.mask {
		return nil
	}
	m, err := connectToChange(ctx, host)
	if err != nil {
		return err
	}
	name := todo.unit.name
	if todo.enable {
		if _, _, err := m.EnableUnitFilesContext(ctx, []string{name}, false, false); err != nil {
			return fmt.Errorf("cannot enable %s: %w", name, err)
		}
	}
	if todo.disable {
		for _, untilReboot := range []bool{true, false} {
			if _, err := m.DisableUnitFilesContext(ctx, []string{name}, untilReboot); err != nil {
				return fmt.Errorf("cannot disable %s: %w", name, err)
			}
		}
	}
	if todo.mask {
		_, err := m.MaskUnitFilesContext(ctx, []string{name}, false, false)
		if errorName(err) == "org.freedesktop.systemd1.UnitExists" {
			return fmt.Errorf("cannot mask %s: a mask would replace /etc/systemd/system/%[1]s; remove that file, or use enabled = false", name)
		} else if err != nil {
			return fmt.Errorf("cannot mask %s: %w", name, err)
		}
	}
	return rereadUnitFiles(ctx, host)
}

func unmask(ctx context.Context, m *manager, name string) error {
	for _, untilReboot := range []bool{true, false} {
		if _, err := m.UnmaskUnitFilesContext(ctx, []string{name}, untilReboot); err != nil {
			return fmt.Errorf("cannot unmask %s: %w", name, err)
		}
	}
	return nil
}
