// Package gitrepo reads and fetches git repositories without the git program,
// and keeps revisions as immutable trees in a [Cache]. It knows nothing of
// configs, steps or references to content.
//
// The messages of protocol version 0 and the formats of packs, indexes and objects are
// go-git's. Five parts are our own, since those of go-git v5 fall short:
//
//   - The transports. Its SSH one outwaits any deadline on a silent server and
//     obeys ~/.ssh/config. Both of its transports hide multi_ack, without which
//     Azure DevOps refuses a fetch, and only a global setting shows it.
//   - Version 2 of the protocol, which it does not speak.
//   - Storing a pack. It holds each object whole in memory while indexing, and
//     refuses the thin packs that make a shallow update small.
//   - Reading a pack. It can apply a delta to a large object only as a stream,
//     which gives wrong bytes, and no error, after a backward copy.
//   - Config files. It refuses some that git takes, and in writing one back drops
//     its comments and turns a key without a value from true to false.
//
// One invariant carries the rest: a pack appears atomically, so a repository
// that has a commit has all that the commit needs, down to its shallow edge.
package gitrepo
