package proc

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

const standardPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment holds nothing of the agent's own but its proxy settings. Of two
// entries with one name, the later counts.
func (r *Runner) environment(command Command) []string {
	as := command.User
	if as == nil {
		as = currentUser()
	}
	env := []string{"PATH=" + standardPath, "HOME=" + as.Home, "USER=" + as.Name, "LOGNAME=" + as.Name, "SHELL=" + usableShell(as.Shell), "LANG=C.UTF-8"}
	getenv := r.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	for _, lower := range []string{"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"} {
		for _, variable := range []string{lower, strings.ToUpper(lower)} {
			if value := getenv(variable); value != "" {
				env = append(env, variable+"="+value)
			}
		}
	}
	return slices.Concat(env, r.Env, command.Env)
}

// currentUser prefers the account to the environment: a service has no HOME, and
// under sudo it may be another user's.
func currentUser() *User {
	self, err := user.Current()
	if err != nil {
		return &User{Name: os.Getenv("USER"), Home: os.Getenv("HOME")}
	}
	as := &User{Name: self.Username, Home: self.HomeDir}
	accounts, _ := os.ReadFile("/etc/passwd") // os/user leaves out the shell
	for line := range strings.Lines(string(accounts)) {
		if strings.HasPrefix(line, self.Username+":") {
			as.Shell = strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:])
			break
		}
	}
	return as
}

// usableShell returns /bin/sh in place of a shell that would run nothing, since
// programs such as flock -c and ssh run their commands with $SHELL.
func usableShell(shell string) string {
	if _, err := os.Stat(shell); err != nil || slices.Contains([]string{"nologin", "false", "true", "git-shell"}, filepath.Base(shell)) {
		return "/bin/sh"
	}
	return shell
}

// lookPath finds program as a shell with env would in dir.
func lookPath(program string, env []string, dir string) (string, error) {
	if strings.Contains(program, "/") {
		if !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		if _, err := os.Stat(program); os.IsNotExist(err) {
			return "", fmt.Errorf("cannot run %s: %w", program, notFound("it does not exist"))
		}
		return program, nil
	}
	var search string
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		candidate := filepath.Join(folder, program)
		if info, err := os.Stat(candidate); err == nil && filepath.IsAbs(folder) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("cannot run %s: %w", program, notFound("it is not in "+search))
}

// notFound is exec.ErrNotFound in words that fit.
type notFound string

func (e notFound) Error() string { return string(e) }
func (notFound) Unwrap() error   { return exec.ErrNotFound }
