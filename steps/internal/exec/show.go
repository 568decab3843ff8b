package exec

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

var _ step.Commander = (*Exec)(nil)

// ShowCommand returns what the step runs. A script from src is only named, since it
// may be long, binary or private.
func (e *Exec) ShowCommand() step.Command {
	text := strings.TrimRight(e.text(), "\n")
	switch {
	case e.Src != nil:
		text = quoteWord(e.Src.String())
	case cmp.Or(e.Cmd, e.Script).Secret || secret.IsPrivateKey([]byte(text)):
		text = secret.Placeholder
	case e.isArgv():
		text = quoteWord(text)
	}
	if e.Script != nil && len(e.Args) > 0 {
		text += "\n# with the arguments"
	}
	for _, argument := range e.Args {
		text += " " + quoteWord(argument)
	}
	if e.User != "" {
		return step.Command{Text: text, User: e.User, Cwd: cmp.Or(e.Cwd, "/")}
	}
	return step.Command{Text: text, User: agentUser(), Cwd: cmp.Or(e.Cwd, "/")}
}

func quoteWord(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil {
		return strconv.Quote(word)
	}
	return quoted
}

func agentUser() string {
	account, err := user.Current()
	if err != nil {
		return strconv.Itoa(os.Geteuid())
	}
	return account.Username
}
