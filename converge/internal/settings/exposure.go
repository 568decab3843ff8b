package settings

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const (
	othersRead = 0o004
	othersAll  = 0o007
)

// An openFile holds a credential, and everyone can read it.
type openFile struct {
	// role is how a message names it, such as "auth.token_file".
	role, path string
	perms      uint32
}

func (f openFile) String() string {
	return fmt.Sprintf("everyone can read %s (%s, mode %03o); run \"chmod o= %[1]s\"", f.path, f.role, f.perms)
}

// CheckEnrollable refuses a config that would expose the host from its first run.
// The config and the env file are left out, since Draft.Save makes them private.
func (s *Settings) CheckEnrollable() error {
	var faults []error
	for _, file := range s.openKeyFiles() {
		faults = append(faults, errors.New(file.String()))
	}
	if fault := s.unverifiedHTTP(); fault != "" {
		faults = append(faults, errors.New(fault))
	}
	return errors.Join(faults...)
}

// Exposures says how the config leaves the host open, each with its remedy. A host
// that is already enrolled goes on pulling: stopping would cut it off from its fix.
func (s *Settings) Exposures() []string {
	var found []string
	for _, file := range s.openFiles() {
		found = append(found, file.String())
	}
	if fault := s.unverifiedHTTP(); fault != "" {
		found = append(found, fault)
	}
	return found
}

// CloseCredentials takes away others' access to each file of credentials that
// everyone can read, and returns a message for each that it closed. It spares a
// file for which hasDeclaredMode holds, since a step would open that again in every
// run. What it cannot close, as on a read-only mount, stays in Exposures.
func (s *Settings) CloseCredentials(host *hostfs.FS, hasDeclaredMode func(path string) bool) (closed []string) {
	for _, file := range s.openFiles() {
		target, err := host.RealPath(file.path)
		if err != nil || hasDeclaredMode(file.path) || hasDeclaredMode(target) {
			continue
		}
		perms := file.perms &^ othersAll
		if host.SetMeta(target, hostfs.Meta{Perms: &perms}) == nil {
			closed = append(closed, fmt.Sprintf("everyone could read %s (%s), so its mode is now %03o; consider replacing what it holds", file.path, file.role, perms))
		}
	}
	return closed
}

func (s *Settings) openFiles() []openFile {
	files := s.openKeyFiles()
	if s.envHoldsCredential() {
		files = appendIfOpen(files, "the agent's variables", s.resolve("env"))
	}
	if hasLoginInURL(s.Source) {
		files = appendIfOpen(files, "a credential in the source's URL", s.File)
	}
	return files
}

func (s *Settings) openKeyFiles() (files []openFile) {
	files = appendIfOpen(files, "auth.token_file", s.Auth.TokenFile)
	files = appendIfOpen(files, "auth.ssh_key", s.Auth.SSHKey)
	files = appendIfOpen(files, "the host key", s.HostKeyFile())
	files = appendIfOpen(files, "secrets.age_key", s.Keys.AgeKey)
	return appendIfOpen(files, "secrets.pkcs7_private_key", s.Keys.PKCS7PrivateKey)
}

// appendIfOpen goes by the file's own mode, as ssh does. Whoever reads the file
// reports one that is missing.
func appendIfOpen(files []openFile, role, path string) []openFile {
	if path == "" || slices.ContainsFunc(files, func(f openFile) bool { return f.path == path }) {
		return files
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&othersRead == 0 {
		return files
	}
	return append(files, openFile{role: role, path: path, perms: uint32(info.Mode().Perm())})
}

// envHoldsCredential is false for a file that only names a proxy or a region.
func (s *Settings) envHoldsCredential() bool {
	for name, value := range s.env {
		named := slices.ContainsFunc([]string{"SECRET", "TOKEN", "PASS", "KEY", "CREDENTIAL"}, func(word string) bool {
			return strings.Contains(strings.ToUpper(name), word)
		})
		if named && value != "" || hasLoginInURL(value) {
			return true
		}
	}
	return false
}

// hasLoginInURL counts a lone user name too, except for SSH: over HTTP it may be a token.
func hasLoginInURL(text string) bool {
	return strings.Contains(text, "@") && regexp.MustCompile(`(?i)(https?|s3)://[^/\s]*@|://[^/\s]*:[^/\s]*@`).MatchString(text)
}

// unverifiedHTTP returns "" unless anyone on the way to the source could replace it.
func (s *Settings) unverifiedHTTP() string {
	server, role := s.Source, "the source"
	if bucket.IsURL(s.Source) {
		server, role = bucket.Access{Endpoint: s.S3.Endpoint, Getenv: s.Getenv}.Server(), "the source's S3 endpoint"
	}
	parsed, err := url.Parse(strings.TrimSpace(server))
	if err != nil || parsed.Scheme != "http" || s.Verifies() {
		return ""
	}
	if parsed.Host = strings.ToLower(parsed.Host); transfer.Confidential(parsed) {
		return ""
	}
	return fmt.Sprintf("%s, http://%s, is plain HTTP, so anyone on the way could run commands on this host; "+
		"use https://, or sign revisions and set allowed_signers or gpg_keyring under [verify]", role, parsed.Host)
}
