package gitrepo

import (
	"slices"
	"strings"
	"time"
)

const (
	captionMetadata = "caption.json"
	maxCaptionBytes = 200
)

// A Caption is what people know a commit by.
type Caption struct {
	Subject string `json:"subject"`
	Author  string `json:"author"`
	// Time is when it was committed, which after a rebase is later than when it was written.
	Time time.Time `json:"time"`
}

// Caption returns that of a commit whose tree is cached, without using the network. With
// keep, it is stored beside the tree, where it outlasts the mirror.
func (c Cache) Caption(revision string, keep bool) (Caption, bool) {
	hash, ok := Pinned(revision)
	if !ok {
		return Caption{}, false
	}
	trees := c.list(treesDir)
	at := slices.IndexFunc(trees, func(tree string) bool { return revisionOf(tree) == revision })
	if at < 0 {
		return Caption{}, false
	}
	name := MetadataName(trees[at], captionMetadata)
	if caption, found := ReadMetadata[Caption](c, name); found {
		return caption, true
	}
	for repo := range c.mirrors() {
		commit, err := repo.commit(hash)
		if err != nil {
			continue
		}
		subject, _, _ := strings.Cut(strings.TrimSpace(commit.Message), "\n")
		caption := Caption{Subject: captionText(subject), Author: captionText(commit.Author.Name), Time: commit.Committer.When.UTC()}
		if year := caption.Time.Year(); year < 1 || year > 9999 {
			caption.Time = time.Time{} // git takes such a date, but JSON cannot hold it
		}
		if keep {
			_ = WriteMetadata(c, name, caption) // the next call reads the mirror again
		}
		return caption, true
	}
	return Caption{}, false
}

func captionText(text string) string {
	if text = strings.TrimSpace(text); len(text) > maxCaptionBytes {
		text = text[:maxCaptionBytes] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
