package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/source"
)

// document is agent.toml as it is written.
type document struct {
	Source string         `toml:"source"`
	Ref    string         `toml:"ref"`
	Path   string         `toml:"path"`
	Host   string         `toml:"host"`
	Mode   string         `toml:"mode"`
	Scope  map[string]any `toml:"scope"`
	Auth   struct {
		Username   string `toml:"username"`
		TokenFile  string `toml:"token_file"`
		SSHKey     string `toml:"ssh_key"`
		KnownHosts string `toml:"known_hosts"`
		CAFile     string `toml:"ca_file"`
	} `toml:"auth"`
	Secrets struct {
		AgeKey          string `toml:"age_key"`
		HostKey         string `toml:"host_key"`
		PKCS7PrivateKey string `toml:"pkcs7_private_key"`
		PKCS7PublicKey  string `toml:"pkcs7_public_key"`
	} `toml:"secrets"`
	S3 struct {
		Endpoint     string `toml:"endpoint"`
		Region       string `toml:"region"`
		InstanceRole bool   `toml:"instance_role"`
	} `toml:"s3"`
	Verify struct {
		AllowedSigners *string `toml:"allowed_signers"`
		GPGKeyring     *string `toml:"gpg_keyring"`
		AllowRewind    bool    `toml:"allow_rewind"`
	} `toml:"verify"`
	Report struct {
		Bucket          string `toml:"bucket"`
		MetricsListen   string `toml:"metrics_listen"`
		MetricsTextfile string `toml:"metrics_textfile"`
	} `toml:"report"`
	Schedule string `toml:"schedule"`
	Splay    string `toml:"splay"`
}

const knownKeys = "source ref path host mode scope auth secrets s3 verify report schedule splay auth.username auth.token_file auth.ssh_key " +
	"auth.known_hosts auth.ca_file secrets.age_key secrets.host_key secrets.pkcs7_private_key secrets.pkcs7_public_key " +
	"s3.endpoint s3.region s3.instance_role verify.allowed_signers verify.gpg_keyring verify.allow_rewind " +
	"report.bucket report.metrics_listen report.metrics_textfile"

func (s *Settings) decode(text []byte) error {
	if err := input.CheckTOML(s.File, text); err != nil {
		return err
	}
	var doc document
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&doc); err != nil {
		return s.withPosition(err, text)
	}
	if err := s.checkMisreadKeys(&doc, text); err != nil {
		return err
	}
	if doc.Mode != "" && doc.Mode != "enforce" && doc.Mode != "report" {
		return &input.Error{File: s.File, Line: lineOf(text, "mode"), Cause: fmt.Sprintf(`mode is %q; write "enforce" or "report"`, doc.Mode)}
	}
	s.Source, s.Ref, s.Host, s.ReportOnly = doc.Source, doc.Ref, doc.Host, doc.Mode == "report"
	if !strings.Contains(s.Source, ":") {
		s.Source = s.resolve(s.Source)
	}
	s.Path = path.Clean(cmp.Or(doc.Path, "."))
	s.Auth = source.Auth{
		Username: doc.Auth.Username, TokenFile: s.resolve(doc.Auth.TokenFile), SSHKey: s.resolve(doc.Auth.SSHKey),
		KnownHosts: s.resolve(doc.Auth.KnownHosts), CAFile: s.resolve(doc.Auth.CAFile),
	}
	s.Keys = hieradata.Keys{
		AgeKey:          s.resolve(doc.Secrets.AgeKey),
		PKCS7PrivateKey: s.resolve(doc.Secrets.PKCS7PrivateKey), PKCS7PublicKey: s.resolve(doc.Secrets.PKCS7PublicKey),
	}
	s.hostKey = doc.Secrets.HostKey
	s.S3 = source.S3{Endpoint: doc.S3.Endpoint, Region: doc.S3.Region, InstanceRole: doc.S3.InstanceRole}
	if err := s.decodeVerify(&doc, text); err != nil {
		return err
	}
	if err := s.decodeDaemon(&doc, text); err != nil {
		return err
	}
	if len(doc.Scope) == 0 {
		return nil
	}
	// Scope takes its types, and the spelling of its numbers, as facts do.
	values, err := hieradata.ParseFacts(strings.TrimSuffix(s.File, ".toml")+".toml", text)
	if err != nil {
		return fmt.Errorf("cannot read [scope] in %s: %w", s.File, err)
	}
	for name, table := range values.AsValueMap() {
		if strings.EqualFold(name, "scope") {
			s.Scope = table.AsValueMap()
		}
	}
	return nil
}

// checkMisreadKeys refuses what the decoder would take in silence, and not as it was meant.
func (s *Settings) checkMisreadKeys(doc *document, text []byte) error {
	if doc.Mode == "" && doc.Scope["mode"] == "report" {
		return &input.Error{
			File: s.File, Line: lineOf(text, "mode"),
			Cause: `mode is under [scope], so the host would enforce; move it above the first table, or also write mode = "enforce" there`,
		}
	}
	found, err := outlineOf(text)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, value := range found.values {
		key := strings.ToLower(value.path) // as the decoder compares them
		if seen[key] && !strings.HasPrefix(key, "scope.") {
			return &input.Error{File: s.File, Line: input.LineAt(text, value.from), Cause: key + " is set twice; remove one"}
		}
		seen[key] = true
	}
	return nil
}

// decodeVerify refuses keys that look as if revisions were verified, when none would be.
func (s *Settings) decodeVerify(doc *document, text []byte) error {
	signers, keyring := doc.Verify.AllowedSigners, doc.Verify.GPGKeyring
	s.Verify = source.Verify{AllowRewind: doc.Verify.AllowRewind}
	if signers != nil {
		s.Verify.AllowedSigners = s.resolve(*signers)
	}
	if keyring != nil {
		s.Verify.GPGKeyring = s.resolve(*keyring)
	}
	if !s.Verifies() && (signers != nil || keyring != nil || s.Verify.AllowRewind) {
		return &input.Error{
			File: s.File, Line: lineOf(text, "(allowed_signers|gpg_keyring|allow_rewind)"),
			Cause: "[verify] names no file of keys, so nothing would be verified; set allowed_signers or gpg_keyring, or remove this line",
		}
	}
	return nil
}

// Verifies reports whether a revision must be signed.
func (s *Settings) Verifies() bool { return s.Verify.AllowedSigners != "" || s.Verify.GPGKeyring != "" }

// withPosition gives the decoder's errors their lines.
func (s *Settings) withPosition(err error, text []byte) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var all []error
		for _, fault := range unknown.Errors {
			line, _ := fault.Position()
			all = append(all, &input.Error{File: s.File, Line: line, Cause: unknownKey(strings.Join(fault.Key(), "."))})
		}
		return errors.Join(all...)
	}
	located := &input.Error{File: s.File, Cause: strings.TrimPrefix(err.Error(), "toml: ")}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		located.Line, _ = fault.Position()
	}
	line := input.Line(text, located.Line)
	unquoted := regexp.MustCompile(`^\s*([\w.-]+)\s*=\s*[A-Za-z/~@.]`).FindStringSubmatch(line)
	switch {
	case strings.Contains(located.Cause, "struct field"): // these messages name our Go types
		located.Cause = "this value has the wrong type; scope, auth, secrets, s3, verify and report are tables, " +
			"instance_role and allow_rewind are true or false, and all else is a string in quotes"
	case strings.ContainsAny(line, "“”„‘’"):
		located.Cause = `there is a typographic quote; type ' or " in its place`
	case strings.ContainsAny(line, "\u00a0\u202f\u200b\ufeff"):
		located.Cause = "there is a no-break space or a like character outside quotes; type the line again"
	case unquoted != nil && !strings.Contains(located.Cause, "already"):
		located.Cause = unquoted[1] + " needs its value in quotes, unless that is a number, true or false"
	}
	return located
}

func unknownKey(key string) string {
	if table, name, ok := strings.Cut(key, "."); ok && slices.Contains(strings.Fields(knownKeys), name) {
		return fmt.Sprintf("%s is under [%s]; move it above the first table", name, table)
	}
	if known := suggest.Closest(key, strings.Fields(knownKeys)); known != "" {
		return fmt.Sprintf("unknown key %q; did you mean %q?", key, known)
	}
	return fmt.Sprintf("unknown key %q; the keys are %s", key, strings.ReplaceAll(knownKeys, " ", ", "))
}

func lineOf(text []byte, key string) int {
	if at := regexp.MustCompile(`(?im)^[ \t]*["']?` + key + `["']?[ \t]*=`).FindIndex(text); at != nil {
		return input.LineAt(text, at[0])
	}
	return 0
}
