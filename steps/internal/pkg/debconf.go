package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	debconfAnswers   = "/var/cache/debconf/config.dat"
	debconfPasswords = "/var/cache/debconf/passwords.dat"
	debconfTemplates = "/var/cache/debconf/templates.dat"
)

// pendingAnswer is the note of an answer that debconf has, and the package not yet.
const pendingAnswer = "pending"

// answerNote holds a keyed digest of the answer that the package was last set up with, and
// one of what debconf had afterwards.
func answerNote(name, question string) string { return "debconf/" + name + "/" + question }

func (p *Package) questions(s *system) []string {
	if _, debian := s.manager.(apt); !debian || p.absent() {
		return nil
	}
	return slices.Sorted(maps.Keys(p.Debconf))
}

// answerDiffs takes what is to become of the package's version.
func (p *Package) answerDiffs(s *system, version step.Action) ([]step.Diff, error) {
	var diffs []step.Diff
	for _, question := range p.questions(s) {
		stored, err := s.storedAnswer(question)
		if err != nil {
			return nil, err
		}
		want, note := p.Debconf[question], s.memo.Get(answerNote(p.name(), question))
		given, left, _ := strings.Cut(note, " ")
		wasGiven := given == s.host.Key.Digest(want)
		diff := step.Diff{Field: question, From: stored.text, To: want}
		if stored.password || s.isPassword(question, want) {
			diff.From, diff.To = "", secret.Placeholder
		}
		switch {
		case version != step.Create && note == "" && (stored.text == want || p.isSetUpOnce() && stored.isWiped()):
		case stored.public && stored.text != want && s.host.Secrets.Redact(want) != want:
			return nil, fmt.Errorf("cannot answer %s with a secret: it is not a question for a password, so everyone could read the answer in %s", question, debconfAnswers)
		case version == step.Create || !wasGiven:
			diffs = append(diffs, diff)
		case stored.text == want, stored.password: // packages wipe a password once they have used it
		case !stored.public && left == s.host.Key.Digest(""): // or drop the question
		case left == s.host.Key.Digest(stored.text):
			return nil, fmt.Errorf("%s was set up with the answer to %s, but replaced it with one from its own files; manage the setting in those files instead", p.name(), question)
		default:
			diffs = append(diffs, diff)
		}
		if diffs != nil && version != step.Create && note != pendingAnswer && p.isSetUpOnce() {
			return nil, fmt.Errorf("cannot change the answer to %s: setting %s up again would replace its database with an empty one; make the change in the server itself, and take it out of the step", question, p.name())
		}
	}
	return diffs, nil
}

// isPassword goes by the name of a question that debconf may not know yet.
func (s *system) isPassword(question, answer string) bool {
	endsIn := func(word string) bool { return strings.HasSuffix(question, word) }
	named := strings.Contains(question, "passw") || slices.ContainsFunc([]string{"pass", "pw", "passphrase", "secret", "token"}, endsIn)
	return s.host.Secrets.Redact(answer) != answer || named && answer != "true" && answer != "false"
}

// isSetUpOnce reports whether dpkg-reconfigure would start the package's data afresh.
func (p *Package) isSetUpOnce() bool { return p.name() == "slapd" }

// adoptPasswords takes such a package to have the declared passwords, if it was set up before
// the agent knew of them. A later change to one then shows.
func (p *Package) adoptPasswords(s *system, all *inventory) error {
	for _, question := range p.questions(s) {
		note := answerNote(p.name(), question)
		if !p.isSetUpOnce() || !all.find(p.name()).present() || s.memo.Get(note) != "" {
			continue
		}
		stored, err := s.storedAnswer(question)
		if err == nil && stored.isWiped() {
			err = s.memo.Set(note, s.host.Key.Digest(p.Debconf[question])+" "+s.host.Key.Digest(stored.text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A storedAnswer is neither public nor a password if debconf does not know the question.
type storedAnswer struct {
	text             string
	public, password bool
}

func (a storedAnswer) isWiped() bool { return a.password && a.text == "" }

func (s *system) storedAnswer(question string) (storedAnswer, error) {
	if s.answers == nil {
		answers := map[string]storedAnswer{}
		for _, file := range []string{debconfAnswers, debconfPasswords} {
			values, err := s.readDebconf(file, "Value: ")
			if err != nil {
				return storedAnswer{}, err
			}
			for name, text := range values {
				answers[name] = storedAnswer{text: text, public: file == debconfAnswers, password: file == debconfPasswords}
			}
		}
		s.answers = answers
	}
	return s.answers[question], nil
}

// readDebconf returns one field of each entry in a file of debconf's, by the entry's name.
func (s *system) readDebconf(file, field string) (map[string]string, error) {
	text, err := s.host.FS.ReadFile(file, maxConfigSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read debconf's database: %w", err)
	}
	values := map[string]string{}
	var entry string
	for line := range strings.SplitSeq(string(text), "\n") {
		if name, found := strings.CutPrefix(line, "Name: "); found {
			entry, values[name] = name, ""
		} else if value, found := strings.CutPrefix(line, field); found {
			values[entry] = value
		}
	}
	return values, nil
}

// withAnswers gives debconf the packages' answers before a transaction. Afterwards it sets
// up again each package that has new answers, and that the transaction did not install.
func (s *system) withAnswers(ctx context.Context, packages []*Package, transaction func() error) error {
	var answered, installed []*Package
	for _, p := range packages {
		if len(p.questions(s)) == 0 {
			continue
		}
		version, err := p.compare(ctx, s)
		if err != nil {
			return step.Untouched(err)
		}
		diffs, err := p.answerDiffs(s, version.Action)
		if err != nil {
			return step.Untouched(err)
		}
		if len(diffs) == 0 {
			continue
		}
		if err := s.preseed(ctx, p); err != nil {
			return err
		}
		if answered = append(answered, p); version.Action != step.Create {
			installed = append(installed, p)
		}
	}
	if err := transaction(); err != nil {
		return err
	}
	for _, p := range answered {
		if slices.Contains(installed, p) {
			if err := (apt{s}).runLogged(ctx, "dpkg-reconfigure", "--frontend=noninteractive", "--", p.name()); err != nil {
				return err
			}
		}
		if err := s.noteAnswers(p); err != nil {
			return err
		}
	}
	return nil
}

func (s *system) preseed(ctx context.Context, p *Package) error {
	// debconf takes the type of a known question from these lines too, so it must be the right one.
	types, err := s.readDebconf(debconfTemplates, "Type: ")
	if err != nil {
		return err
	}
	owner, _, _ := strings.Cut(p.Name, ":")
	var lines strings.Builder
	for _, question := range p.questions(s) {
		stored, err := s.storedAnswer(question)
		if err != nil {
			return err
		}
		answer, guess := p.Debconf[question], "string"
		if stored.password || s.isPassword(question, answer) {
			guess = "password" // which only root can read
		}
		fmt.Fprintf(&lines, "%s %s %s %s\n", owner, question, cmp.Or(types[question], guess), answer)
		// Until the package is set up, an answer in the database has had no effect.
		if err := s.memo.Set(answerNote(p.name(), question), pendingAnswer); err != nil {
			return err
		}
	}
	defer s.invalidateCache()
	_, err = s.readOutput(ctx, strings.NewReader(lines.String()), "debconf-set-selections")
	return err
}

func (s *system) noteAnswers(p *Package) error {
	for _, question := range p.questions(s) {
		stored, err := s.storedAnswer(question)
		if err == nil {
			err = s.memo.Set(answerNote(p.name(), question), s.host.Key.Digest(p.Debconf[question])+" "+s.host.Key.Digest(stored.text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
