package docker_test

import (
	"archive/tar"
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hpt-agent/hpt-agent/internal/decompress"
	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/docker"
)

func FuzzImageArchive(f *testing.F) {
	f.Add([]byte{}, `[{"Config": "blobs/sha256/ab"}]`, `{"manifests": [{"digest": "sha256:cd"}]}`)
	f.Add([]byte("\x28\xb5\x2f\xfd\x00\x98\x09\x00\x00a"), "[]", "")
	f.Fuzz(func(t *testing.T, start []byte, manifest, index string) {
		archive := bytes.NewBuffer(slices.Clone(start))
		writer := tar.NewWriter(archive)
		if err := writer.AddFS(fstest.MapFS{"manifest.json": {Data: []byte(manifest)}, "index.json": {Data: []byte(index)}}); err != nil {
			t.Fatal(err)
		}
		fuzztest.Bounded(t, 3*decompress.MaxWindow, 2000, archive.Len(), func() {
			if ids, err := docker.ArchiveIDs(bytes.NewReader(archive.Bytes())); err == nil && !strings.HasPrefix(ids[0], "sha256:") {
				t.Fatalf("its IDs are %q", ids)
			}
		})
	})
}
