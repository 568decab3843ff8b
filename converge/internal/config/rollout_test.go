package config_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

func TestReadRollout(t *testing.T) {
	for value, want := range map[string]string{
		"null":                                      "{  0s 0}",
		"{ring: a, soak: 10m}":                      "{a  10m0s 0}",
		"{ring: 2, after: 1, soak: 0}":              "{2 1 0s 1}",
		`{ring: a, after: "", min_hosts: "3"}`:      "{a  0s 0}",
		"canary":                                    "data/common.yaml:2: cannot read hpt::rollout: it must be a hash",
		"\n  ring: a\n  aftr: b":                    `data/common.yaml:4: cannot read hpt::rollout: unknown key "aftr"`,
		"{ring: a, after: a}":                       "would wait for itself",
		"{ring: a, after: [b]}":                     "after must be one word",
		"{ring: no}":                                "ring must be one word",
		"{ring: a/b}":                               "cannot name a ring",
		"{ring: a, soak: 600}":                      "with its unit",
		"{ring: a, soak: -1m}":                      "with its unit",
		"{soak: 1m}":                                "name the host's ring",
		"{ring: a, after: b, min_hosts: 0}":         "from 1 to 100",
		"{ring: a, after: b, min_hosts: 101}":       "from 1 to 100",
		`{ring: a, after: "ENC[AGE,YWdlLWVuYw==]"}`: "cannot",
	} {
		hiera, err := hieradata.Open(hieradata.Options{Config: "hiera.yaml", Offline: true, FS: fstest.MapFS{
			"hiera.yaml":       {Data: []byte("version: 5\ndefaults: {datadir: data, data_hash: yaml_data}\nhierarchy: [{name: all, path: common.yaml}]\n")},
			"data/common.yaml": {Data: []byte("other: 1\nhpt::rollout: " + value + "\n")},
		}})
		if err != nil {
			t.Fatal(err)
		}
		policy, err := config.ReadRollout(hiera)
		got := fmt.Sprint(policy)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}
