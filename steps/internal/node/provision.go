package node

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// provision runs the provisioners. The record says "started" until the last one succeeds, so a node
// whose provisioning failed or was interrupted is replaced.
func (j *job) provision(ctx context.Context) error {
	if len(j.node.Provisioners) > 0 {
		guest, err := j.connect(ctx, j.spec(), j.want.Logins)
		if err != nil {
			return err
		}
		defer guest.Close()
		j.record.Provisioning = provisioningStarted
		if err := j.record.save(j.host, j.address); err != nil {
			return err
		}
		for i, p := range j.node.Provisioners {
			if p.Type == "file" {
				err = j.node.upload(ctx, j.host, p, guest)
			} else {
				err = guest.Run(ctx, p.command())
			}
			if err != nil {
				return fmt.Errorf("provisioner %d of %d (%s) failed: %w; the next run replaces the node", i+1, len(j.node.Provisioners), p.Type, err)
			}
		}
	}
	j.record.Provisioning = ""
	return j.record.save(j.host, j.address)
}

// connect waits until one of the logins lets the agent in.
func (p *placement) connect(ctx context.Context, spec driver.Spec, logins []driver.Login) (driver.Guest, error) {
	return driver.Await(ctx, func() (driver.Guest, error) { return p.connectOnce(ctx, spec, logins) })
}

func (p *placement) connectOnce(ctx context.Context, spec driver.Spec, logins []driver.Login) (driver.Guest, error) {
	var errs []error
	for _, spec.Login = range logins {
		d, err := p.driver()
		if err != nil {
			return nil, err
		}
		guest, err := d.Connect(ctx, p.have, spec)
		if err == nil {
			return guest, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

func (p Provisioner) command() driver.Command {
	command := driver.Command{Argv: append([]string{p.Program.Value}, p.Args...), Env: p.Environment, Dir: p.WorkingDir, Background: p.Background}
	if p.Shell == "linux" || p.Shell == "" && p.Args == nil {
		// A script may hold a secret, so it stays out of the process list.
		command.Argv = append([]string{"/bin/sh", "-ec", `eval "unset HPT_PROGRAM; $HPT_PROGRAM"`, "sh"}, p.Args...)
		command.Env = map[string]string{"HPT_PROGRAM": p.Program.Value}
		maps.Copy(command.Env, p.Environment)
	}
	return command
}
