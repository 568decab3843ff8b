package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// A Query says which reports to read. Empty fields take the agent config's values.
type Query struct {
	// Bucket is s3://BUCKET/PREFIX or file:///FOLDER.
	Bucket           string
	Endpoint, Region string
	// Ring limits the answer to one ring.
	Ring string
	// SilentAfter is the age of a report at which its host counts as silent. The
	// default allows for two missed heartbeats.
	SilentAfter time.Duration
}

// Survey sums up the reports in the bucket.
func Survey(ctx context.Context, env *runenv.Env, query Query) (*rollout.Fleet, error) {
	reader, err := query.open(env)
	if err != nil {
		return nil, err
	}
	defer reader.useCache()()
	members, warnings, err := readMembers(ctx, reader, query)
	if err != nil {
		return nil, err
	}
	return reader.survey(ctx, env, members, query.Ring, warnings)
}

// Await returns when a revision or a descendant is on every host that
// is awaited, or has failed on one. It calls progress with each state that it
// sees, and gives notice of gates that are stalled. If ctx ends first, it returns
// the last state, which is still pending.
func Await(ctx context.Context, env *runenv.Env, query Query, revision string, progress func(rollout.Deployment)) (last rollout.Deployment, fleet *rollout.Fleet, err error) {
	revision = strings.ToLower(revision)
	if !regexp.MustCompile(`^[0-9a-f]{7,64}$`).MatchString(revision) {
		return last, nil, fmt.Errorf("cannot wait for %q: give a revision's ID, or at least its first 7 digits, as in --wait \"$(git rev-parse HEAD)\"", revision)
	}
	reader, err := query.open(env)
	if err != nil {
		return last, nil, err
	}
	defer reader.useCache()()
	told := map[string]bool{}
	for outage, wasHalted := false, false; ; {
		members, warnings, err := readMembers(ctx, reader, query)
		if err == nil {
			last, err = rollout.Follow(members, revision, query.Ring)
		}
		var latest *rollout.Fleet
		if err == nil {
			// The failure that ends the wait may be in an earlier ring.
			latest, err = reader.survey(ctx, env, members, "", warnings)
		}
		if err == nil && latest.Halt != nil && (fleet == nil || fleet.Halt == nil) && last.State == rollout.Pending {
			env.Options.Notify(latest.Halt.String() + `; it goes on after "hpt-agent fleet proceed"`)
		}
		fleet = cmp.Or(latest, fleet)
		switch {
		case err == nil && last.State != rollout.Pending:
			return last, fleet, nil
		case err == nil:
			progress(last)
			wasHalted = wasHalted || fleet.Halt != nil // reports tell of a halt for a while after its end
			for _, gate := range fleet.Gates {
				// A failure either ends the wait, or is another revision's.
				if gate.Stalled && gate.Kind != rollout.HoldFailed && (gate.Kind != rollout.HoldHalted || !wasHalted) && !told[gate.Ring] {
					told[gate.Ring] = true
					env.Options.Notify(fmt.Sprintf("ring %q is stalled: %s", gate.Ring, gate.Reason))
				}
			}
		case ctx.Err() == nil && !transfer.IsOutage(err):
			return last, fleet, err
		case ctx.Err() == nil && !outage:
			env.Options.Notify(err.Error() + "; trying on")
		}
		outage = err != nil
		// A listing takes one request for each thousand hosts.
		select {
		case <-time.After(time.Second * time.Duration(1+len(reader.known)/1000)):
		case <-ctx.Done():
			if fleet == nil {
				return last, nil, fmt.Errorf("gave up waiting: %w", cmp.Or(err, context.Cause(ctx)))
			}
			return last, fleet, nil
		}
	}
}

// Forget deletes a host's report, and withdraws its exports. A host that still runs writes them again.
func Forget(ctx context.Context, env *runenv.Env, query Query, host string) error {
	reader, err := query.open(env)
	if err != nil {
		return err
	}
	// The report goes last, so that fleet shows the host until the rest is done.
	exported, err := forgetExports(ctx, env, reader.store, host)
	if err != nil {
		return fmt.Errorf("cannot forget %s: %w", host, err)
	}
	key := rollout.ReportKey(host)
	body, _, err := reader.store.Get(ctx, key, "")
	if errors.Is(err, fs.ErrNotExist) && exported {
		return nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot forget %s: %s has no report from it; \"hpt-agent fleet --verbose\" lists the hosts", host, reader.url)
	} else if err == nil {
		_ = body.Close()
		err = reader.store.Delete(ctx, key)
	}
	if err != nil {
		return fmt.Errorf("cannot forget %s: %w", host, err)
	}
	return nil
}

func (q Query) open(env *runenv.Env) (*reportReader, error) {
	UseEndpoint(env, q.Endpoint, q.Region)
	reader, err := openReports(env, q.Bucket)
	if err != nil {
		return nil, err
	}
	reader.brief = true
	return reader, nil
}

func readMembers(ctx context.Context, reader *reportReader, query Query) (members []rollout.Member, warnings []string, err error) {
	stored, err := reader.read(ctx)
	for _, s := range stored {
		member := rollout.Member{Report: s.Report, Seen: s.Modified.UTC()}
		member.Silent = time.Since(s.Modified) > cmp.Or(query.SilentAfter, rollout.SilentAfter)
		if s.Fault != "" {
			// The host is there, in a state that cannot be told, so it is awaited.
			member.Host, _ = rollout.HostOf(s.Key)
			member.Result = "unreadable"
			warnings = append(warnings, s.Fault)
		}
		members = append(members, member)
	}
	return members, warnings, err
}

// UseEndpoint replaces the agent config's [s3] values with those that are set.
func UseEndpoint(env *runenv.Env, endpoint, region string) {
	s3 := &env.Settings.S3
	s3.Endpoint, s3.Region = cmp.Or(endpoint, s3.Endpoint), cmp.Or(region, s3.Region)
}
