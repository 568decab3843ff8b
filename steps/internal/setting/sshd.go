package setting

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	sshFolder   = "/etc/ssh"
	sshdProgram = "/usr/sbin/sshd"
	// matchAll is the condition that binds every connection.
	matchAll = "all"
)

var sshdDialect = dialect{separator: " ", indent: "\t", header: func(condition string) string { return "Match " + condition }, spell: asWritten}

func parseSSHD(text string) (*lineDocument, error) {
	d := newLineDocument(text, sshdDialect)
	for start, number := 0, 1; start < len(text); start, number = nextLine(text, start), number+1 {
		from := skipSpace(text, start)
		line := text[from:lineEnd(text, from)]
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		length := nameLength(line)
		keyword, at := strings.ToLower(line[:length]), skipSpace(line, length)
		if strings.HasPrefix(line[at:], "=") {
			at = skipSpace(line, at+1)
		}
		value := line[at:]
		if !takesCommand(keyword) {
			value = value[:commentStart(value, "#")]
		}
		if value = strings.TrimRight(value, " \t"); length == 0 || at == length || strings.TrimSpace(value) == "" {
			return nil, fmt.Errorf("line %d is no keyword with a value, and no comment", number)
		}
		if keyword == "match" {
			d.beginSection(matchCondition(value), start)
			continue
		}
		d.add(&assignment{name: keyword, nameFrom: from, nameTo: from + length, from: from + at, to: from + at + len(value), line: number, meaning: sshdMeaning(value)})
	}
	return d, nil
}

// matchCondition spells the criteria in lower case. The patterns after them keep theirs.
func matchCondition(text string) string {
	words := strings.Fields(strings.NewReplacer("=", " ", `"`, "").Replace(text))
	for i := 0; i < len(words); i += 2 {
		words[i] = strings.ToLower(words[i])
	}
	return strings.Join(words, " ")
}

func sshdMeaning(value string) string {
	if strings.ContainsAny(value, `"'\`) {
		return value
	}
	return strings.Join(strings.Fields(value), " ")
}

// repeatsInSSHD reports whether each line of a keyword adds to the others. Otherwise the first wins.
func repeatsInSSHD(keyword string) bool {
	return slices.Contains([]string{
		"acceptenv", "allowgroups", "allowusers", "denygroups", "denyusers",
		"hostcertificate", "hostkey", "include", "listenaddress", "port", "subsystem",
	}, strings.ToLower(keyword))
}

// takesCommand reports whether the rest of the line is the value, with any # in it.
func takesCommand(keyword string) bool {
	return slices.Contains([]string{"authorizedkeyscommand", "authorizedprincipalscommand", "forcecommand", "versionaddendum"}, strings.ToLower(keyword))
}

func checkSSHDValue(keyword, text string) error {
	if text == "" || text[0] == '=' {
		return errors.New("sshd takes no value that is empty or begins with =; set absent = true to remove the keyword")
	}
	if text[0] == '#' || !takesCommand(keyword) && commentStart(text, "#") < len(text) {
		return errors.New("sshd would read all from the # on as a comment; put double quotes around that word, inside the value")
	}
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"', '\'':
			if at = closingQuote(text, at, true) - 1; at < 0 {
				return errors.New("sshd refuses a quote that is not closed; put a backslash before it")
			}
		}
	}
	return nil
}

// askSSHD refuses a staged file that the host's sshd finds fault with, since it would not
// start again. Other complaints, such as of missing host keys, say nothing of the edit.
func askSSHD(ctx context.Context, host *step.Host, staged string) error {
	_, err := host.Proc.Run(ctx, proc.Command{Argv: []string{sshdProgram, "-t", "-f", staged}})
	failure, ran := errors.AsType[*proc.ExitError](err)
	if !ran {
		return nil
	}
	for line := range strings.Lines(failure.Output()) {
		if strings.Contains(line, staged) && !strings.Contains(line, "Deprecated option") && !strings.Contains(line, "Unsupported option") {
			return fmt.Errorf("sshd does not accept the edited file: %w", err)
		}
	}
	return nil
}
