package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// findCredentials gives j the step's own, and the agent's for what those leave out.
func (c *Clone) findCredentials(ctx context.Context, host *step.Host, j *job) (err error) {
	if j.OtherCredentials.SSHKey, err = readText(ctx, host, "ssh_key", c.SSHKey); err != nil {
		return err
	}
	if j.OtherCredentials.KnownHosts, err = readText(ctx, host, "known_hosts", c.KnownHosts); err != nil {
		return err
	}
	url, err := gitrepo.ParseURL(c.URL)
	if err != nil {
		return err
	}
	if j.Credentials, err = sourceCredentials(host.Source, url); err != nil {
		return err
	}
	j.Credentials.Token = cmp.Or(c.Token, j.Credentials.Token)
	j.Credentials.SSHKey = cmp.Or(j.OtherCredentials.SSHKey, j.Credentials.SSHKey)
	j.Credentials.KnownHosts = cmp.Or(j.OtherCredentials.KnownHosts, j.Credentials.KnownHosts)
	for _, text := range []string{url.Secret(), j.Credentials.Token, j.Credentials.SSHKey} {
		host.Secrets.Add(text)
	}
	return nil
}

func readText(ctx context.Context, host *step.Host, attribute string, value *step.TextOrRef) (string, error) {
	if value == nil {
		return "", nil
	}
	text, err := host.Text(ctx, *value)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", step.Missing(attribute+" "+value.Ref.String(), "create it in an earlier step, or correct the reference")
	case err != nil:
		return "", fmt.Errorf("cannot read %s: %w", attribute, err)
	case text == "":
		return "", fmt.Errorf("%s is empty; leave it out to use the default", attribute)
	}
	return text, nil
}

// sourceCredentials returns the agent's own, if url is on the source's server.
func sourceCredentials(access step.SourceAccess, url gitrepo.URL) (gitrepo.Credentials, error) {
	if source, err := gitrepo.ParseURL(access.URL); err != nil || !source.SameServer(url) {
		return gitrepo.Credentials{}, nil
	}
	return gitrepo.CredentialFiles{
		Username: access.Username, TokenFile: access.TokenFile, SSHKey: access.SSHKey, KnownHosts: access.KnownHosts, CAFile: access.CAFile,
	}.Load(url)
}
