package setting

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A directive is a line that sshd reads, in the step's file or in another.
type directive struct {
	*assignment
	file string
	// condition is that of its Match line, or of the one above its Include.
	condition string
	// through is the line of the step's file that is this one or includes it, or nil.
	through *assignment
}

// unshadowed returns the edited file once sshd would take the key from it. A new global
// line is moved above whatever would win over it.
func unshadowed(host *step.Host, old, edited *parsedFile, k key, want value) (*parsedFile, error) {
	winner, err := edited.shadow(host, k, want)
	if err == nil && winner != nil && winner.through != nil && k.Section == "" && old.doc.(*lineDocument).lines(k) == nil {
		if want.above = &winner.through.start; winner.through.section.name == "" && winner.condition == "" {
			if edited, err = old.put(k, want); err == nil {
				winner, err = edited.shadow(host, k, want)
			}
		}
	}
	if err != nil || winner == nil {
		return edited, err
	}
	return nil, shadowedError(fmt.Sprintf("cannot set %s in %s: sshd takes another value from line %d of %s; "+
		"change or remove that line in an earlier step, or set dest to a file that sshd reads before it", k.Name, k.Dest, winner.line, winner.file))
}

type shadowedError string

func (e shadowedError) Error() string { return string(e) }

// Is makes the step pending in a plan, where an earlier step has yet to remove the line.
func (shadowedError) Is(target error) bool { return target == step.ErrMissing }

// shadow returns the line from which sshd takes another value for the key, or nil.
func (f *parsedFile) shadow(host *step.Host, k key, want value) (*directive, error) {
	if f.directives == nil {
		reader := sshdReader{host: host, own: f, dest: k.Dest, found: map[string][]directive{}}
		if err := reader.readAll(); err != nil {
			return nil, err
		}
		f.directives = reader.found
	}
	condition, keyword := k.identity()
	all := f.directives[currentName(keyword)]
	if repeatsInSSHD(keyword) {
		for _, other := range all {
			// sshd does not start with two subsystems of one name, or takes the first.
			isNamesake := func(text string) bool { return strings.Fields(text)[0] == strings.Fields(other.meaning)[0] }
			if keyword == "subsystem" && other.file != f.Path && other.condition == condition && slices.ContainsFunc(want.texts, isNamesake) {
				return &other, nil
			}
			isExtra := other.file != f.Path && other.condition == condition && !slices.Contains(want.texts, other.meaning)
			if isExtra && slices.Contains([]string{"allowusers", "allowgroups", "port", "listenaddress"}, keyword) {
				host.Warn(fmt.Sprintf("line %d of %s adds to %s", other.line, other.file, k.Name))
			}
		}
		return nil, nil
	}
	// The first Match block that applies wins, and any of them over a global line.
	first := slices.IndexFunc(all, func(d directive) bool { return d.condition == matchAll || d.condition == condition && condition != "" })
	if first < 0 {
		first = slices.IndexFunc(all, func(d directive) bool { return d.condition == condition })
	}
	if first < 0 || joinMeanings([]string{all[first].meaning}) == want.meaning {
		return nil, nil
	}
	return &all[first], nil
}

// currentName returns the keyword that an older one stands for.
func currentName(keyword string) string {
	switch keyword {
	case "challengeresponseauthentication", "skeyauthentication":
		return "kbdinteractiveauthentication"
	case "pubkeyacceptedkeytypes":
		return "pubkeyacceptedalgorithms"
	case "hostbasedacceptedkeytypes":
		return "hostbasedacceptedalgorithms"
	case "dsaauthentication":
		return "pubkeyauthentication"
	case "keepalive":
		return "tcpkeepalive"
	}
	return keyword
}

// An sshdReader goes through sshd's files in its order, with own in the place of the one at dest.
type sshdReader struct {
	host    *step.Host
	own     *parsedFile
	dest    string
	folder  string
	reached bool
	found   map[string][]directive
}

func (r *sshdReader) readAll() error {
	main := r.dest
	if r.folder = path.Dir(r.dest); path.Base(r.folder) == "sshd_config.d" {
		r.folder = path.Dir(r.folder)
		if _, err := r.host.FS.Lstat(r.folder + "/sshd_config"); err == nil {
			main = r.folder + "/sshd_config"
		}
	}
	if err := r.read(main, directive{}, 0); err != nil || r.reached {
		return err
	}
	return step.Missing("an Include line for "+r.dest+" in "+main, "without one, sshd does not read the file; end its name in .conf, or set the key in "+main)
}

func (r *sshdReader) read(name string, include directive, depth int) error {
	const maxDepth = 16 // as in sshd
	if depth > maxDepth {
		return fmt.Errorf("cannot read %s: sshd's files include each other", name)
	}
	f, isOwn := r.own, name == r.dest || name == r.own.Path
	if !isOwn {
		var err error
		if f, err = read(r.host, key{Dest: name, Format: sshdFormat}); err != nil {
			return err
		}
	}
	r.reached = r.reached || isOwn
	for _, a := range f.doc.(*lineDocument).assignments {
		d := directive{assignment: a, file: f.Path, condition: include.condition, through: include.through}
		if isOwn {
			d.through = a
		}
		if d.condition == "" || d.condition == matchAll && a.section.name != "" {
			d.condition = a.section.name
		} else if a.section.name != "" && a.section.name != matchAll {
			d.condition += " " + a.section.name
		}
		r.found[currentName(a.name)] = append(r.found[currentName(a.name)], d)
		if a.name != "include" {
			continue
		}
		for _, included := range r.expand(a.meaning) {
			if err := r.read(included, d, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// expand returns the files that an Include line names, with dest even if that is yet to be made.
func (r *sshdReader) expand(patterns string) []string {
	var files []string
	for rest := patterns; rest != ""; rest = strings.TrimLeft(rest, " \t") {
		var pattern string
		if end := closingQuote(rest, 0, false); (rest[0] == '"' || rest[0] == '\'') && end > 0 {
			pattern, rest = rest[1:end-1], rest[end:]
		} else {
			pattern, rest, _ = strings.Cut(rest, " ")
		}
		if !path.IsAbs(pattern) {
			pattern = path.Join(r.folder, pattern)
		}
		matches, _ := filepath.Glob(pattern) // a bad pattern matches nothing
		if isDest, _ := path.Match(pattern, r.dest); isDest {
			matches = slices.Compact(slices.Sorted(slices.Values(append(matches, r.dest))))
		}
		files = append(files, slices.DeleteFunc(matches, func(name string) bool {
			return strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(path.Base(pattern), ".")
		})...)
	}
	return files
}
