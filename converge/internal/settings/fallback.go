package settings

import (
	"bytes"
	"maps"
	"net/url"
	"strings"
)

// Same reports whether other was read from the same config and variables.
func (s *Settings) Same(other *Settings) bool {
	return other != nil && bytes.Equal(s.text, other.text) && maps.Equal(s.env, other.env)
}

// SameAccess reports whether other reaches the same source in the same way.
func (s *Settings) SameAccess(other *Settings) bool {
	return s.Source == other.Source && s.Ref == other.Ref && s.Path == other.Path &&
		s.Auth == other.Auth && s.S3 == other.S3 && maps.Equal(s.env, other.env)
}

// InPlaceOf returns s for use instead of a newer config that does not pull.
// The newer one's report mode and [verify] still apply. Otherwise, refusing an
// unsigned revision would fall back to a config that accepts it.
func (s *Settings) InPlaceOf(newer *Settings) *Settings {
	older := *s
	older.ReportOnly = s.ReportOnly || newer.ReportOnly
	if newer.Verifies() {
		older.Verify = newer.Verify
	}
	return &older
}

// Text returns the config for Restore, without any credential in the source's
// URL. It reports false if that cannot be taken out.
func (s *Settings) Text() (string, bool) {
	parsed, err := url.Parse(s.Source)
	if err != nil {
		return string(s.text), !strings.Contains(s.Source, "://")
	}
	if _, hasPassword := parsed.User.Password(); parsed.User == nil || parsed.Scheme == "ssh" && !hasPassword {
		return string(s.text), true
	}
	parsed.User = nil
	text := strings.ReplaceAll(string(s.text), s.Source, parsed.String())
	check := &Settings{File: s.File}
	return text, check.decode([]byte(text)) == nil && check.Source == parsed.String()
}
