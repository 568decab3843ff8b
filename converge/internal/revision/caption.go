package revision

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// Captions returns those of the revisions that are cached commits, or nil. It uses no network.
func (s *Source) Captions(revisions ...string) (captions rollout.Captions) {
	redact := func(text string) string { return secret.MaskURLs(s.env.Secrets.Redact(text)) }
	for _, revision := range revisions {
		// A run that has not pulled has chosen no cache.
		for _, dir := range []string{s.options.CacheDir, s.env.State.SourceCache()} {
			if _, known := captions[revision]; known || dir == "" {
				continue
			}
			found, ok := gitrepo.Cache{Dir: dir}.Caption(revision, s.env.Locked())
			if !ok {
				continue
			}
			if captions == nil {
				captions = rollout.Captions{}
			}
			captions[revision] = rollout.Caption{Subject: redact(found.Subject), Author: redact(found.Author), Time: found.Time}
		}
	}
	return captions
}
