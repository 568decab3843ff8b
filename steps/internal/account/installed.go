package account

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// installed is the memo entry of what ssh_public_key and ssh_private_key have put in a home.
type installed struct {
	// Keys are the fingerprints of the public halves, and Files the names in ~/.ssh.
	Keys  []string `json:"keys,omitempty"`
	Files []string `json:"files,omitempty"`
}

func installedKey(name string) string { return "key pairs " + name }

func readInstalled(memo step.Memo, name string) (in installed) {
	if note := memo.Get(installedKey(name)); note != "" {
		_ = json.Unmarshal([]byte(note), &in) // the state's checksum vouches for it
	}
	return in
}

func (in installed) String() string {
	if len(in.Keys)+len(in.Files) == 0 {
		return ""
	}
	text, _ := json.Marshal(in) // it holds only text
	return string(text)
}

func (k keys) installed() (in installed) {
	if k.public != nil {
		in = installed{Keys: []string{ssh.FingerprintSHA256(k.public.key)}, Files: []string{k.public.file + ".pub"}}
	}
	if k.private != nil {
		in.Files = append(in.Files, k.private.file)
	}
	return in
}

// halves returns what is of the public half, the private one, or both.
func (in installed) halves(public, private bool) (chosen installed) {
	if public {
		chosen.Keys = in.Keys
	}
	for _, file := range in.Files {
		if isPublic := strings.HasSuffix(file, ".pub"); isPublic && public || !isPublic && private {
			chosen.Files = append(chosen.Files, file)
		}
	}
	return chosen
}

func (in installed) with(other installed) installed {
	return installed{asSet(slices.Concat(in.Keys, other.Keys)), asSet(slices.Concat(in.Files, other.Files))}
}

func (in installed) without(other installed) installed {
	return installed{without(in.Keys, other.Keys), without(in.Files, other.Files)}
}

// planIdentities ends the halves that the step's own replace. The memo holds both old and
// new while they change, so that a kill leaves none that nobody revokes.
func (c *userCheck) planIdentities() {
	if c.keys.public == nil && c.keys.private == nil {
		return
	}
	key, before, now := installedKey(c.want.Name), readInstalled(c.memo, c.want.Name), c.keys.installed()
	replaced, both := before.halves(c.keys.public != nil, c.keys.private != nil).without(now), before.with(now)
	c.keys.ended, c.keys.endedFiles = replaced.Keys, replaced.Files
	c.addAction(func(context.Context) error { return c.memo.Set(key, both.String()) })
	c.remember(c.memo, key, both.without(replaced).String())
}
