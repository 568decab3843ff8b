package source

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/source/internal/verify"
)

const (
	// archiveFile is the last download, and archiveMetadata describes it. It is kept so
	// that one which is refused, or waits for its signature, is fetched only once.
	archiveFile     = "archive.tar.gz"
	archiveMetadata = "archive.json"
	// signatureMetadata lies beside each snapshot of an archive that was verified.
	signatureMetadata = "signature.json"
	maxSignatureSize  = 64 << 10
)

// An archive is what is known of one download.
type archive struct {
	// Origin is the server and the key.
	Origin  string         `json:"origin"`
	ETag    string         `json:"etag"`
	Digests verify.Digests `json:"digests"`
	// Signature is the last that was seen to match. It is checked at every use.
	Signature []byte `json:"signature,omitempty"`
	// Newest is the entry that dates the archive, once its entries have been checked.
	Newest *datedEntry `json:"newest,omitempty"`
}

// revision is what sha256sum prints.
func (a archive) revision() string { return hex.EncodeToString(a.Digests.SHA256) }

func (s *Source) pullArchive(ctx context.Context, client *bucket.Client) (*gitrepo.Tree, error) {
	known, _ := gitrepo.ReadMetadata[archive](s.cache, archiveMetadata)
	tree, err := s.downloadAndUnpack(ctx, client, known)
	if errors.Is(err, errCopyDamaged) {
		return s.downloadAndUnpack(ctx, client, archive{})
	}
	return tree, err
}

func (s *Source) downloadAndUnpack(ctx context.Context, client *bucket.Client, known archive) (*gitrepo.Tree, error) {
	current, err := s.download(ctx, client, known)
	if err != nil {
		return nil, err
	}
	err = s.checkArchive(ctx, client, &current)
	if err := errors.Join(err, gitrepo.WriteMetadata(s.cache, archiveMetadata, current)); err != nil {
		return nil, err
	}
	tree, err := s.cache.Open(current.revision())
	if err != nil {
		tree, err = s.cache.Build(current.revision(), func(draft *gitrepo.Draft) error { return s.unpack(ctx, current, draft) })
	}
	if err != nil || !s.verifies() {
		return tree, err
	}
	if err := gitrepo.WriteMetadata(s.cache, gitrepo.MetadataName(current.revision(), signatureMetadata), current); err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	s.raiseFloor(tree, current.Newest.Time)
	return tree, nil
}

// download asks for the archive unless it is still the known one.
func (s *Source) download(ctx context.Context, client *bucket.Client, known archive) (archive, error) {
	origin := client.Server() + " " + s.String()
	if known.Origin != origin {
		known = archive{}
	}
	body, object, err := client.Get(ctx, s.location.Key, known.ETag)
	if errors.Is(err, bucket.ErrNotModified) && known.ETag != "" {
		return known, nil
	} else if err != nil {
		return archive{}, err
	}
	defer body.Close()
	if object.Size > maxSize {
		return archive{}, errTooLarge
	}
	digests, err := s.store(body)
	if err != nil {
		return archive{}, fmt.Errorf("cannot download the archive: %w", err)
	}
	return archive{Origin: origin, ETag: object.ETag, Digests: digests}, nil
}

// store does not sync: whoever reads the file checks its digest.
func (s *Source) store(body io.Reader) (verify.Digests, error) {
	dir, err := s.cache.OpenDir()
	if err != nil {
		return verify.Digests{}, err
	}
	defer dir.Close()
	file, err := dir.OpenFile(archiveFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return verify.Digests{}, err
	}
	hasher := verify.NewHasher()
	size, err := io.Copy(io.MultiWriter(file, hasher), io.LimitReader(body, maxSize+1))
	if size > maxSize {
		err = errTooLarge
	}
	return hasher.Digests(), errors.Join(err, file.Close())
}

// checkArchive checks the signature before it reads any entry, and records in a what it learns.
func (s *Source) checkArchive(ctx context.Context, client *bucket.Client, a *archive) (err error) {
	if s.verifies() {
		if err := s.checkSignature(ctx, client, a); err != nil {
			return err
		}
	}
	if a.Newest == nil {
		if a.Newest, err = s.checkEntries(ctx, *a); err != nil {
			return err
		}
	}
	if floor := s.floor(); floor.Revision != "" && a.Newest.Time.Before(floor.Made) {
		return refuse(a.revision(), fmt.Errorf("it is older than %.12s, the last verified archive: its newest entry, %.200q, is from %s, and that one's from %s; "+
			"pack it anew, or set allow_rewind", floor.Revision, a.Newest.Name, a.Newest.Time.Format(time.RFC3339), floor.Made.Format(time.RFC3339)))
	}
	return nil
}

// checkSignature asks for the .sig only if the one at hand will not do.
func (s *Source) checkSignature(ctx context.Context, client *bucket.Client, a *archive) error {
	if s.options.Verify.AllowedSigners == "" {
		return errors.New("an archive is signed with SSH, but [verify] has no allowed_signers")
	}
	keys, err := s.keys()
	if err != nil || keys.File(a.Digests, a.Signature) == nil {
		return err
	}
	key := s.location.Key + ".sig"
	body, _, err := client.Get(ctx, key, "")
	if errors.Is(err, fs.ErrNotExist) {
		return refuse(a.revision(), fmt.Errorf("the archive is not signed; upload its signature as %s", key))
	} else if err != nil {
		return fmt.Errorf("cannot read %s: %w", key, err)
	}
	defer body.Close()
	signature, err := io.ReadAll(io.LimitReader(body, maxSignatureSize))
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", key, err)
	}
	if err := keys.File(a.Digests, signature); err != nil {
		return refuse(a.revision(), fmt.Errorf("the archive %w; sign it with a key in allowed_signers, and upload that as %s", err, key))
	}
	a.Signature = signature
	return nil
}

// reopen returns an earlier snapshot of a source that has no history.
func (s *Source) reopen(revision string) (*gitrepo.Tree, error) {
	if _, isCommit := gitrepo.Pinned(revision); isCommit {
		return nil, errors.New("it is a commit, and the source is not git")
	}
	if s.verifies() {
		keys, err := s.keys()
		if err != nil {
			return nil, err
		}
		signed, _ := gitrepo.ReadMetadata[archive](s.cache, gitrepo.MetadataName(filepath.Base(revision), signatureMetadata))
		if signed.revision() != revision {
			return nil, errors.New("no verified copy of it is cached")
		}
		if err := keys.File(signed.Digests, signed.Signature); err != nil {
			return nil, refuse(revision, fmt.Errorf("the archive %w", err))
		}
	}
	return s.cache.Open(revision)
}
