package pkg

import (
	"context"
	"errors"
	"slices"
)

// repair has dpkg set up what is unpacked, and then sees to what is half
// installed and to the dependencies that are missing.
func (a apt) repair(ctx context.Context) error {
	err := a.runLogged(ctx, "dpkg", "--force-confdef", "--force-confold", "--configure", "--pending")
	all, readErr := a.installed(ctx)
	if readErr != nil || !all.interrupted {
		return err
	}
	var errs []error
	var coming, going []string
	for _, name := range all.names() {
		switch e := all.find(name); {
		case e.unfinished != halfInstalled:
		case e.outgoing:
			going = append(going, name)
		default:
			coming = append(coming, name)
		}
	}
	if len(going) > 0 {
		errs = append(errs, a.runLogged(ctx, append([]string{"dpkg", "--remove", "--"}, going...)...))
	}
	if a.refreshDue() {
		errs = append(errs, a.refreshIndex(ctx))
	}
	specs, err := a.sameVersions(ctx, all, coming)
	// Unless it is told to, apt unpacks no package whose version it finds in place.
	args := append([]string{"--no-remove", "--fix-broken", "--reinstall", "install", "--"}, specs...)
	return errors.Join(append(errs, err, a.runLogged(ctx, aptGet(args...)...))...)
}

// sameVersions returns the specs that select names at the versions that dpkg
// has for them. It leaves out those that are not on offer, which apt upgrades
// by itself if it can.
func (a apt) sameVersions(ctx context.Context, all *inventory, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	policies, err := a.policies(ctx, nil, names)
	var specs []string
	for _, name := range names {
		if version := all.find(name).version; slices.Contains(policies[name].versions, version) {
			specs = append(specs, name+"="+version)
		}
	}
	return specs, err
}
