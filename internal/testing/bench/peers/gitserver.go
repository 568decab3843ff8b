package main

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
)

const (
	gitRoot = "/srv/git"
	// sourceRepository is hpt-agent's source, and appRepository what the realistic host clones.
	sourceRepository = "fleet"
	appRepository    = "app"
)

// A gitServer is `git http-backend` on loopback. It ends with the host.
type gitServer struct {
	url string
	// polls counts the requests for sourceRepository.
	polls atomic.Int64
}

func serveGit() *gitServer {
	backend := &cgi.Handler{Path: "/usr/lib/git-core/git-http-backend", Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + gitRoot}}
	s := &gitServer{}
	s.url = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/"+sourceRepository) {
			s.polls.Add(1)
		}
		backend.ServeHTTP(w, r)
	})).URL
	return s
}

func (s *gitServer) urlOf(repository string) string { return s.url + "/" + repository + ".git" }

// publish pushes a commit that holds only these files.
func (s *gitServer) publish(repository string, files workload.Tree) error {
	work, bare := "/root/"+repository, gitRoot+"/"+repository+".git"
	if _, err := shell("git init -q -b main " + work + "; git init -q -b main --bare " + bare + "; git -C " + work + " rm -rq --ignore-unmatch ."); err != nil {
		return err
	}
	if err := writeTree(work, files); err != nil {
		return err
	}
	_, err := shell("cd " + work + `
		git add --all
		git -c user.name=bench -c user.email=bench@example.com commit -q --allow-empty -m Publish
		git push -q ` + bare + " main")
	return err
}

func writeTree(dir string, files workload.Tree) error {
	for name, content := range files {
		if err := writeFile(dir+"/"+name, content); err != nil {
			return err
		}
	}
	return nil
}
