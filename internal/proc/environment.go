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
	name, home := accountOf(command.User)
	env := []string{"PATH=" + standardPath, "HOME=" + home, "USER=" + name, "LOGNAME=" + name, "LANG=C.UTF-8"}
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

func accountOf(as *User) (name, home string) {
	if as != nil {
		return as.Name, as.Home
	}
	// A service has no HOME, and under sudo it may be another user's.
	if self, err := user.Current(); err == nil {
		return self.Username, self.HomeDir
	}
	return os.Getenv("USER"), os.Getenv("HOME")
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
