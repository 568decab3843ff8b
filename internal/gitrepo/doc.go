// Package gitrepo reads and fetches git repositories without the git program,
// and keeps revisions as immutable trees in a [Cache]. It knows nothing of
// configs, steps or references to content.
//
// It builds on go-git's formats and protocol messages, not on its transports
// and storage. Those consult ssh-agent and global settings, have no deadline
// for a stall, write refs in place, hold whole blobs in memory while indexing,
// and cannot take the thin packs that make a shallow update small.
//
// One invariant carries the rest: a pack appears atomically, so a repository
// that has a commit has all that the commit needs, down to its shallow edge.
package gitrepo
