package clone

import (
	"context"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A poll is all that decides what a remote answers.
type poll struct {
	url, ref, user string
	credentials    gitrepo.Credentials
}

// polls is the host's table of answers, so that clones of one ref ask once.
type polls map[poll]gitrepo.Target

// checkSharingPoll is check. Only that shares a poll: a fetch needs a connection of its own.
func (j *job) checkSharingPoll(ctx context.Context, host *step.Host) (jobResult, error) {
	answers, _ := step.Table(host, func() (*polls, error) { return &polls{}, nil }) // which cannot fail
	asked := poll{url: j.URL, ref: j.Ref, credentials: j.Credentials}
	if j.User != nil {
		asked.user = j.User.Name
	}
	looking := *j
	looking.Polled = (*answers)[asked]
	found, err := looking.check(ctx, host)
	if !found.Polled.Commit.IsZero() {
		(*answers)[asked] = found.Polled
	}
	return found, err
}
