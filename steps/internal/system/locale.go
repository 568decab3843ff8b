package system

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

const (
	debianLocaleFile  = "/etc/default/locale"
	systemdLocaleFile = "/etc/locale.conf"
	// generatedFile lists the locales that Debian generates anew at each upgrade of them.
	generatedFile = "/etc/locale.gen"
	supportedFile = "/usr/share/i18n/SUPPORTED"
)

func validateLocale(name string) error {
	if name == "" || !strings.Contains(lettersOrDigits, name[:1]) || strings.Trim(name, lettersOrDigits+"_.@-") != "" {
		return fmt.Errorf("%q is no locale's name, such as en_US.UTF-8", name)
	}
	return nil
}

// localeFiles returns those that set the default locale: the ones that exist, or else the
// one that this system would read.
func localeFiles(host *step.Host) (files []step.TextFile, err error) {
	debian, debianErr := host.ReadTextFile(debianLocaleFile)
	systemd, systemdErr := host.ReadTextFile(systemdLocaleFile)
	if errors.Is(debianErr, step.ErrMissing) { // a link to the other, which is not there yet
		return []step.TextFile{systemd}, systemdErr
	}
	if _, err := os.Stat("/etc/debian_version"); err == nil || debian.Info != nil {
		files = append(files, debian)
	}
	if files == nil || systemd.Info != nil && systemd.Path != debian.Path {
		files = append(files, systemd)
	}
	return files, errors.Join(debianErr, systemdErr)
}

// withLang returns a file's LANG, and its text with another, or with none for "".
func withLang(file step.TextFile, locale string) (old, text string) {
	own := ""
	if locale != "" {
		own = "LANG=" + locale + "\n"
	}
	for line := range strings.Lines(string(file.Data)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), "LANG="); ok {
			old, line, own = strings.Trim(value, `"'`), own, ""
		}
		text += line
	}
	if own != "" {
		text = worklist.Append(text, strings.TrimSpace(own))
	}
	return old, text
}

func readLocale(host *step.Host) (string, error) {
	files, err := localeFiles(host)
	locale, _ := withLang(files[0], "")
	return locale, err
}

func (c *check) setLocale(locale string) error {
	files, err := localeFiles(c.Host)
	for _, file := range files {
		if old, text := withLang(file, locale); old != locale {
			c.Edit(step.Diff{Field: "LANG in " + file.Path, From: old, To: locale}, file, text)
		}
	}
	return err
}

// canonical spells a locale as glibc stores it: en_US.UTF-8 is en_US.utf8.
func canonical(locale string) string {
	name, modifier, hasModifier := strings.Cut(locale, "@")
	if language, codeset, ok := strings.Cut(name, "."); ok {
		name = language + "." + strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(codeset))
	}
	if hasModifier {
		name += "@" + modifier
	}
	return name
}

// names reports whether a line of locale.gen or SUPPORTED is for a locale.
func names(line, locale string) bool {
	fields := strings.Fields(line)
	return len(fields) == 2 && canonical(fields[0]) == canonical(locale)
}

// isBuiltIn reports whether a locale comes ready made: with glibc, or in a language pack.
func isBuiltIn(locale string) bool {
	_, err := os.Stat("/usr/lib/locale/" + canonical(locale) + "/LC_CTYPE")
	return err == nil || locale == "C" || locale == "POSIX"
}

// addLocales generates only what is missing: locale-gen would do all again, and delete
// those that others made.
func (c *check) addLocales(locales []string) error {
	return c.editLocales(locales, func(locale string, isArchived bool, lines []string) ([]string, error) {
		isListed := lines == nil || slices.ContainsFunc(lines, func(line string) bool { return names(line, locale) })
		if isArchived && isListed || isBuiltIn(locale) {
			return lines, nil
		}
		supported, _ := os.ReadFile(supportedFile) // without it, no locale can be generated
		all := strings.Split(string(supported), "\n")
		i := slices.IndexFunc(all, func(line string) bool { return names(line, locale) })
		if i < 0 && isArchived {
			return lines, nil
		} else if i < 0 {
			return nil, step.Missing("the locale "+locale, "check its spelling in "+supportedFile+", or install locales or its glibc-langpack")
		}
		if !isArchived {
			c.Add(step.Diff{Field: locale, From: "absent", To: "generated"}, func(ctx context.Context) error { return generate(ctx, c.Host, all[i]) })
		}
		if isListed {
			return lines, nil
		}
		if at := slices.IndexFunc(lines, func(line string) bool { return names(strings.TrimLeft(line, "#"), locale) }); at >= 0 {
			return slices.Replace(lines, at, at+1, all[i]), nil
		}
		return append(lines, all[i]), nil
	})
}

func (c *check) removeLocales(locales []string) error {
	return c.editLocales(locales, func(locale string, isArchived bool, lines []string) ([]string, error) {
		if isBuiltIn(locale) {
			return nil, fmt.Errorf("cannot remove the locale %s: it comes with a package", locale)
		}
		if isArchived {
			c.undo.Locales = append(c.undo.Locales, locale)
			c.Add(step.Diff{Field: locale, From: "generated", To: "absent"}, func(ctx context.Context) error {
				_, err := worklist.Run(ctx, c.Host, proc.Command{Argv: []string{"localedef", "--delete-from-archive", canonical(locale)}})
				return err
			})
		}
		for i, line := range lines {
			if names(line, locale) {
				lines[i] = "# " + line
			}
		}
		return lines, nil
	})
}

// editLocales passes the lines of locale.gen, which are nil if there is none, through edit
// for each locale.
func (c *check) editLocales(locales []string, edit func(locale string, isArchived bool, lines []string) ([]string, error)) error {
	if len(locales) == 0 {
		return nil
	}
	file, err := c.Host.ReadTextFile(generatedFile)
	if err != nil {
		return err
	}
	var old []string
	if file.Info != nil {
		old = strings.Split(strings.TrimSuffix(string(file.Data), "\n"), "\n")
	}
	archived, lines, seen := archivedLocales(), slices.Clone(old), map[string]bool{}
	for _, locale := range locales {
		if seen[canonical(locale)] {
			continue
		}
		seen[canonical(locale)] = true
		if lines, err = edit(locale, archived[canonical(locale)], lines); err != nil {
			return err
		}
	}
	if !slices.Equal(lines, old) {
		c.Edit(step.Diff{Field: generatedFile, From: "different", To: "as declared"}, file, strings.Join(lines, "\n")+"\n")
	}
	return nil
}

// generate takes a line of SUPPORTED: a name and a character set.
func generate(ctx context.Context, host *step.Host, line string) error {
	fields := strings.Fields(line)
	name, modifier, hasModifier := strings.Cut(fields[0], "@")
	source, _, _ := strings.Cut(name, ".")
	if hasModifier {
		source += "@" + modifier
	}
	if _, err := worklist.Run(ctx, host, proc.Command{Argv: []string{"localedef", "-i", source, "-f", fields[1], fields[0]}}); err != nil {
		return fmt.Errorf("cannot generate the locale %s: %w", fields[0], err)
	}
	return nil
}
