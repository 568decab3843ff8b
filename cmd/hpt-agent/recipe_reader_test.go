package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const (
	recipesPage = "../../docs/recipes.md"
	firstToken  = "first-token"
)

// A recipeBlock is a fenced block of the page. Its file is set for text to add and for a diff.
type recipeBlock struct{ language, file, text string }

// recipes returns the blocks of each section by its title. Those of the introduction have the title "Recipes".
func recipes(t *testing.T) map[string][]recipeBlock {
	fence := regexp.MustCompile("(?ms)^```(\\w+)(?: host| file=(\\S+))?\n(.*?)^```$")
	sections := map[string][]recipeBlock{}
	for section := range strings.SplitSeq(strings.TrimPrefix(readPage(t, recipesPage), "# "), "\n## ") {
		title, _, _ := strings.Cut(section, "\n")
		for _, match := range fence.FindAllStringSubmatch(section, -1) {
			sections[title] = append(sections[title], recipeBlock{match[1], match[2], match[3]})
		}
		if 2*len(sections[title]) != strings.Count(section, "```") {
			t.Fatalf("%q has a block that is neither commands nor part of a file", title)
		}
	}
	return sections
}

// A recipeReader follows one recipe in a test host. That is both the machine with the
// working copy, and a host that is enrolled as app1.example.com.
type recipeReader struct {
	*testing.T
	repo *gittest.Repo
	// tokens has those that the git server accepts.
	tokens sync.Map
	// reports and secret are the page's variables REPORTS and NEW.
	reports, secret string
	// left holds the blocks that are still to follow. All must be by the end of the test.
	left             []recipeBlock
	pushing, waiting recipeBlock
}

func readRecipe(t *testing.T, title string) *recipeReader {
	sections := recipes(t)
	r := &recipeReader{T: t, repo: gittest.New(t), left: sections[title], pushing: sections["Recipes"][0], waiting: sections["Recipes"][1]}
	t.Cleanup(func() {
		if len(r.left) > 0 && !t.Failed() {
			t.Errorf("nothing follows the blocks %q", r.left)
		}
	})
	r.reports = "file://" + t.TempDir()
	r.tokens.Store(firstToken, true)
	shell(t, "rm -rf /etc/hpt-agent /var/lib/hpt-agent; ln -sf "+testhost.Binary(t)+" /usr/local/bin/hpt-agent")
	gittest.Write(t, "/etc/hpt-agent", map[string]string{
		"token":      firstToken,
		"agent.toml": fmt.Sprintf("source = %q\nhost = 'app1.example.com'\nauth.token_file = 'token'\nreport.bucket = %q\n", r.serve(), r.reports),
	})
	r.sh("git remote add origin " + r.repo.Bare + `; git config push.default current
		chmod 600 /etc/hpt-agent/token; hpt-agent init; cp /etc/ssh/ssh_host_ed25519_key.pub recipients
		git add -A; GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -m Start; git push`)
	r.converge()
	return r
}

func (r *recipeReader) serve() (url string) {
	backend := gittest.Backend(r, r.repo)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, token, _ := request.BasicAuth()
		if _, ok := r.tokens.Load(token); !ok {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	}))
	r.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(r.repo.Bare)
}

// sh runs a script in the working copy.
func (r *recipeReader) sh(script string) string {
	r.Helper()
	return shell(r, fmt.Sprintf("cd '%s'; REPORTS='%s' NEW='%s'\n%s", r.repo.Work, r.reports, r.secret, script))
}

// follow does what the next n blocks say, and returns what the last one printed.
func (r *recipeReader) follow(n int) (printed string) {
	r.Helper()
	if n > len(r.left) {
		r.Fatalf("the recipe has only %d more blocks", len(r.left))
	}
	for _, block := range r.left[:n] {
		printed = r.do(block)
	}
	r.left = r.left[n:]
	return printed
}

func (r *recipeReader) do(block recipeBlock) (printed string) {
	r.Helper()
	switch block.language {
	case "sh":
		return r.sh(block.text)
	case "diff":
		sides := map[byte]string{}
		for line := range strings.Lines(block.text) {
			sides[line[0]] += line[1:]
		}
		r.replace(block.file, sides['-'], sides['+'])
	default:
		r.add(block.file, block.text)
	}
	return ""
}

func (r *recipeReader) add(file, text string) {
	before, _ := os.ReadFile(filepath.Join(r.repo.Work, file)) // it may be new
	gittest.Write(r, r.repo.Work, map[string]string{file: string(before) + text})
}

func (r *recipeReader) replace(file, old, text string) {
	r.Helper()
	before := readPage(r.T, filepath.Join(r.repo.Work, file))
	if strings.Count(before, old) != 1 {
		r.Fatalf("want %q once in %s:\n%s", old, file, before)
	}
	gittest.Write(r, r.repo.Work, map[string]string{file: strings.Replace(before, old, text, 1)})
}

// deploy pushes, and lets the host converge.
func (r *recipeReader) deploy() result {
	r.Helper()
	r.do(r.pushing)
	return r.converge()
}

func (r *recipeReader) converge() result {
	r.Helper()
	return succeed(r, "run", "--once")
}
