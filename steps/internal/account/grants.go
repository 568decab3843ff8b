package account

import (
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// The attributes of a user step that grant something. They are stored with the grants.
const (
	groupsGrant     = "groups"
	passwordGrant   = "password_hash"
	authorizedGrant = "authorized_keys"
	publicGrant     = "ssh_public_key"
	privateGrant    = "ssh_private_key"
)

// Grants implements step.Granter. The halves of a key pair may have to be read from
// somewhere, so the memo says which they were.
func (u *User) Grants(host *step.Host) (granted []step.Grant) {
	if u.Absent {
		return nil
	}
	for _, group := range u.Groups {
		granted = append(granted, step.Grant{Attribute: groupsGrant, Value: group})
	}
	// Root's is the way in when all else is broken.
	if u.PasswordHash != nil && u.Name != "root" && opensLogin(*u.PasswordHash) {
		granted = append(granted, step.Grant{Attribute: passwordGrant, Value: hashDigest(host, *u.PasswordHash)})
	}
	for _, line := range lines(strings.Join(u.AuthorizedKeys, "\n")) {
		if key := keyOf(line); key != nil {
			granted = append(granted, step.Grant{Attribute: authorizedGrant, Value: ssh.FingerprintSHA256(key), Login: true})
		}
	}
	if u.SSHPublicKey != nil {
		granted = append(granted, step.Grant{Attribute: publicGrant, Login: u.AuthorizedKeys == nil})
	}
	if u.SSHPrivateKey != nil {
		granted = append(granted, step.Grant{Attribute: privateGrant})
	}
	return granted
}

func opensLogin(hash string) bool {
	hash = strings.TrimSpace(hash)
	return !strings.HasPrefix(hash, "!") && !strings.HasPrefix(hash, "*")
}

func hashDigest(host *step.Host, hash string) string { return host.Key.Digest(strings.TrimSpace(hash)) }

// grants are what a user step has given to an account.
type grants struct {
	groups []string
	// passwords are digests of hashes, and keys are fingerprints.
	passwords, keys []string
	// files are the halves of key pairs in ~/.ssh.
	files []string
	// keyList says that the step set the whole list of keys. public and private stand
	// for the halves that the memo names.
	keyList, public, private bool
}

func revokeUser(revocation step.Revocation) step.Step {
	r := &userRevocation{name: revocation.Thing.Name, dropped: revocation.Dropped, pruned: revocation.Pruned}
	r.declared, _ = revocation.Step.(*User)
	for _, grant := range revocation.Grants {
		switch ended := &r.ended; grant.Attribute {
		case groupsGrant:
			ended.groups = append(ended.groups, grant.Value)
		case passwordGrant:
			ended.passwords = append(ended.passwords, grant.Value)
		case authorizedGrant:
			ended.keys, ended.keyList = append(ended.keys, grant.Value), true
		case publicGrant:
			ended.public = true
		case privateGrant:
			ended.private = true
		}
	}
	return r
}

// pruneUser deletes an account that the agent created. One that was there before stays.
func pruneUser(orphan step.Orphan) step.Step {
	noted := parseNote(orphan.Note)
	if orphan.Created {
		return &userRemoval{name: orphan.Thing.Name, noted: noted}
	}
	return &userRevocation{name: orphan.Thing.Name, ended: noted, dropped: true, pruned: true}
}

// parseNote reads what state of format 1 knows of the grants of a step with prune = true.
func parseNote(text string) grants {
	var note struct {
		Groups []string `json:"groups"`
		Files  []string `json:"files"`
		Added  string   `json:"added"`
	}
	_ = json.Unmarshal([]byte(text), &note) // later steps leave none
	return grants{
		groups: note.Groups, keys: strings.Fields(note.Added),
		files: without(note.Files, []string{authorizedFile}), keyList: slices.Contains(note.Files, authorizedFile),
	}
}
