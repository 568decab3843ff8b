package testhost

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

// These are shared by all the tests of a process, which have no other common
// place.
var (
	packageDir, errPackageDir = os.Getwd() // before any test moves
	agentBinary               = sync.OnceValues(buildAgent)
	testBinary                = sync.OnceValues(staticTestBinary)
)

// Binary returns the path of the real, static hpt-agent, built once for the
// test process. Inside a host it needs the option WithAgent. Under go test -race,
// the agent has the race detector too.
func Binary(t testing.TB) string {
	t.Helper()
	if inside(t) != "" {
		if _, err := os.Stat(shippedAgent); err != nil {
			t.Fatalf("cannot find the agent: %v; pass testhost.WithAgent to Enter", err)
		}
		return shippedAgent
	}
	path, err := agentBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func buildAgent() (string, error) {
	root, err := repositoryRoot()
	if err != nil {
		return "", err
	}
	// Unlike go build, go run keeps what it has linked in Go's cache, where the
	// tests of the next package find it. This runs: cp PROGRAM PATH.
	return build("hpt-agent", filepath.Join(root, "cmd", "hpt-agent"), detectsRaces(), func(path string) []string {
		return []string{"run", "-buildvcs=false", "-exec=cp", ".", path}
	})
}

func detectsRaces() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// staticTestBinary returns the running test binary, or a static build of it if
// it needs this machine's libraries.
func staticTestBinary() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := elf.Open(self)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return self, nil
	}
	return build("static.test", packageDir, false, func(path string) []string {
		return []string{"test", "-c", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "."}
	})
}

// build puts its result beside the test binary, where go test cleans up.
func build(name, dir string, race bool, args func(path string) []string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(self+".d", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// The processes that rerun tests share the folder, and one may be running or
	// copying the program that another builds again.
	staged := fmt.Sprintf("%s.%d", path, os.Getpid())
	cmd := exec.Command("go", args(staged)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	if race {
		cmd.Args, cmd.Env = slices.Insert(cmd.Args, 2, "-race"), append(cmd.Env, "CGO_ENABLED=1")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", name, err, output)
	}
	return path, os.Rename(staged, path)
}

func repositoryRoot() (string, error) {
	if errPackageDir != nil {
		return "", errPackageDir
	}
	for dir := packageDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("cannot find the repository: no go.mod above " + packageDir)
}
