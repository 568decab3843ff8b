package main

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"sync/atomic"
)

const (
	workTree = "/root/fleet"
	gitRoot  = "/srv/git"
)

// A gitServer is `git http-backend` on loopback. It ends with the host.
type gitServer struct {
	url      string
	requests atomic.Int64
}

func serveGit() (*gitServer, error) {
	if _, err := shell("git init -q -b main " + workTree + "; git init -q -b main --bare " + gitRoot + "/fleet.git"); err != nil {
		return nil, err
	}
	backend := &cgi.Handler{Path: "/usr/lib/git-core/git-http-backend", Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + gitRoot}}
	s := &gitServer{}
	s.url = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		backend.ServeHTTP(w, r)
	})).URL + "/fleet.git"
	return s, nil
}

// publish pushes a commit that holds only this file.
func (s *gitServer) publish(name, content string) error {
	if _, err := shell("git -C " + workTree + " rm -rq --ignore-unmatch ."); err != nil {
		return err
	}
	if err := writeFile(workTree+"/"+name, content); err != nil {
		return err
	}
	_, err := shell("cd " + workTree + `
		git add --all
		git -c user.name=bench -c user.email=bench@example.com commit -q --allow-empty -m Publish
		git push -q ` + gitRoot + "/fleet.git main")
	return err
}
