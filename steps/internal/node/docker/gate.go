package docker

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// A container's network namespace exists only once it runs, so its program would
// start before its links exist. The gate prevents that: it is a copy of the agent,
// mounted over the init that the engine can put before a program. It waits for an
// alias on the namespace's loopback device, and then becomes the program. Unlike
// a changed entrypoint, this leaves the container's config as the user declared it.
//
// Containers outlive upgrades with the gate that they have, so these never change.
const (
	gatePath   = "/sbin/docker-init"
	gateSignal = "/sys/class/net/lo/ifalias"
	gateOpen   = "hpt-agent: linked"
	gateIdle   = "--hpt-agent-idle"
)

// gateSignalTarget is where the links in gateSignal lead. Each run reads it for every container,
// one folder at a time, so the shorter walk counts.
const gateSignalTarget = "/sys/devices/virtual/net/lo/ifalias"

const self = "/proc/self/exe"

func gated(have *container.InspectResponse) bool { return have.Config.Labels[gateLabel] != "" }

func gateIsOpen(have *container.InspectResponse) bool {
	alias, _ := readInside(have, gateSignalTarget) // if unreadable, the gate is opened again, which is harmless
	return strings.TrimSpace(string(alias)) == gateOpen
}

// addGate gives a container that has links a gate, or warns that it cannot.
func (d *Driver) addGate(ctx context.Context, spec driver.Spec, request client.ContainerCreateOptions) error {
	if len(spec.Wiring.Links) == 0 {
		return nil
	}
	obstacle, err := d.gateObstacle(ctx, spec)
	if err != nil {
		return err
	}
	if obstacle != "" {
		d.Host.Warn("the container's program starts a moment before its links exist, because " + obstacle)
		return nil
	}
	request.HostConfig.Mounts = append(request.HostConfig.Mounts, mount.Mount{Type: mount.TypeBind, Source: d.gateFile(), Target: gatePath, ReadOnly: true})
	if spec.Docker.Idle {
		request.Config.Entrypoint = []string{gatePath, gateIdle}
		request.Config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	} else {
		request.HostConfig.Init = new(true)
	}
	request.Config.Labels[gateLabel] = "true"
	return nil
}

func (d *Driver) gateObstacle(ctx context.Context, spec driver.Spec) (string, error) {
	if spec.Docker.PIDMode != "" {
		return "it has pid_mode", nil
	}
	program, err := elf.Open(self)
	if err != nil {
		return "", err
	}
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "this agent was not built with CGO_ENABLED=0", nil
	}
	engine, err := d.api.Info(ctx, client.InfoOptions{})
	if err != nil {
		return "", d.apiError("ask the engine about itself", err)
	}
	if engine.Info.InitCommit.ID == "N/A" {
		return "the engine has no docker-init", nil
	}
	if slices.Contains(engine.Info.SecurityOptions, "name=selinux") {
		return "SELinux lets it run no file from the agent's state folder", nil
	}
	if err := d.installGate(); err != nil {
		return "", err
	}
	const executable = 1
	if errors.Is(syscall.Access(d.gateFile(), executable), fs.ErrPermission) { // a bind would inherit that
		return "the agent's state folder is on a file system with noexec", nil
	}
	return "", nil
}

func (d *Driver) gateFile() string { return filepath.Join(d.Dir, "gate") }

// installGate copies the agent, which may move or go while containers need it.
func (d *Driver) installGate() error {
	if _, err := os.Stat(d.gateFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	program, err := os.Open(self)
	if err != nil {
		return err
	}
	defer program.Close()
	if err := os.MkdirAll(d.Dir, 0o700); err != nil {
		return err
	}
	return d.Host.FS.Write(d.gateFile(), program, hostfs.WriteOptions{NewPerms: 0o755})
}

// ServeGate does not return if this process is a container's gate.
func ServeGate(args []string) {
	switch {
	case len(args) < 2 || args[0] != gatePath:
	case args[1] == gateIdle:
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
		<-stop
		os.Exit(0)
	case args[1] == "--" && len(args) > 2:
		awaitLinks()
		program, err := exec.LookPath(args[2])
		if err == nil || errors.Is(err, exec.ErrDot) {
			err = syscall.Exec(program, args[2:], os.Environ())
		}
		fmt.Fprintf(os.Stderr, "hpt-agent: cannot run %s: %v\n", args[2], err)
		os.Exit(127)
	}
}

func awaitLinks() {
	const eager = 500 // fast polls, enough for a running agent to open the gate
	for try := 0; ; try++ {
		// Where a bind hides the signal, it is better to start early than never.
		if alias, err := os.ReadFile(gateSignal); err != nil || strings.TrimSpace(string(alias)) == gateOpen {
			return
		}
		if try == eager {
			fmt.Fprintln(os.Stderr, "hpt-agent: waiting for the agent's next run, which links this container")
		}
		if try < eager {
			time.Sleep(10 * time.Millisecond)
		} else {
			time.Sleep(100 * time.Millisecond)
		}
	}
}
