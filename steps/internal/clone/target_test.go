package clone

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestWhatACheckAsksOfTheNetwork(t *testing.T) {
	s := newSite(t)
	first := s.repo.Commit(files{"f": "1"})
	server := gittest.HTTP(t, s.repo)
	s.URL = server.URL
	s.converges(step.Create)
	asks := func(want int) {
		t.Helper()
		before := server.Requests()
		s.converges("")
		if got := server.Requests() - before; got != want {
			t.Fatalf("the check made %d requests, want %d", got, want)
		}
	}
	asks(1)
	s.repo.Commit(files{"f": "2"})
	if change, err := s.check(step.Turn{Applied: true}); err != nil || change.Action != "" {
		t.Fatalf("a push during the run unsettled the step: %v, %v", change.Diffs, err)
	}
	for _, s.Ref = range []string{first, first[:8]} {
		asks(0)
	}
	s.Ref, s.Update = "main", new(false)
	gittest.Write(t, s.Dest, files{"f": "my work"})
	asks(0)
	s.Force = true
	s.converges(step.Update)
	s.isHealthyAt(first)
}

func TestAnUnreachableRemoteIsAWarningOnlyOnceTheCloneExists(t *testing.T) {
	s := newSite(t)
	commit := s.repo.Commit(files{"f": "1"})
	server := gittest.HTTP(t, s.repo)
	s.URL = server.URL
	s.converges(step.Create)
	s.Ref = "deleted"
	s.fails("no branch or tag")
	server.Close()
	s.Ref = "main"
	s.converges("")
	if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "cannot reach the server") {
		t.Fatalf("got warnings %q", s.warnings)
	}
	gittest.Write(t, s.Dest, files{"f": "drift"})
	s.fails("local edits")
	s.Force = true
	s.converges(step.Update)
	s.isHealthyAt(commit)

	s.Dest += "2"
	s.isPending("cannot reach the server")
	if _, err := os.Lstat(s.Dest); err == nil {
		t.Error("the folder was made all the same")
	}
}

func TestCredentials(t *testing.T) {
	s := newSite(t)
	commit := s.repo.Commit(files{"f": "1"})
	server, other := gittest.HTTPS(t, s.repo), gittest.HTTPS(t, s.repo)
	s.host.Source = step.SourceAccess{URL: strings.Replace(server.URL, "repo.git", "fleet.git", 1), TokenFile: server.TokenFile, CAFile: server.CAFile}
	s.URL = other.URL
	s.fails("unknown authority")
	s.URL = server.URL
	s.converges(step.Create)
	s.Token = "wrong"
	s.fails("refused the credentials")

	s.host.Source.TokenFile = ""
	for userinfo, token := range map[string]string{"me@": gittest.Token, "me:" + gittest.Token + "@": ""} {
		s.URL, s.Token, s.Dest = strings.Replace(server.URL, "://", "://"+userinfo, 1), token, s.Dest+"2"
		s.converges(step.Create)
		if strings.Contains(s.git("config", "--list", "--local"), gittest.Token) {
			t.Fatal("the token is in .git/config")
		}
	}

	ssh := gittest.SSH(t, s.repo)
	hosts, err := os.ReadFile(ssh.KnownHosts)
	must(t, err)
	s.URL, s.Dest = ssh.URL, s.Dest+"3"
	s.SSHKey, s.KnownHosts = &step.TextOrRef{Ref: &content.Ref{Origin: content.Host, Path: ssh.Key + "-later"}}, &step.TextOrRef{Text: string(hosts)}
	s.isPending("ssh_key")
	s.SSHKey.Ref.Path = ssh.Key
	s.converges(step.Create)
	s.isHealthyAt(commit)
}
