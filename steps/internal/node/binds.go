package node

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/mirror"
)

// splitBind separates the source from ":TARGET[:OPTIONS]".
func splitBind(bind string) (source, rest string) {
	source, _, _ = strings.Cut(bind, ":")
	return source, bind[len(source):]
}

// isRelative tells a relative path from an absolute one and from a volume's name.
func isRelative(source string) bool {
	return !path.IsAbs(source) && !strings.HasPrefix(source, "~") && (strings.HasPrefix(source, ".") || strings.Contains(source, "/"))
}

func (n *Node) validateBinds(f *problems, binds []string) {
	const attribute = "provider.docker.binds"
	targets := map[string]bool{}
	for _, bind := range binds {
		parts := strings.Split(bind, ":")
		if len(parts) < 2 || len(parts) > 3 || parts[0] == "" || !path.IsAbs(parts[1]) || path.Clean(parts[1]) == "/" {
			f.add(attribute, "%q is not SOURCE:TARGET[:OPTIONS], with an absolute target below /", bind)
			continue
		}
		source, target := path.Clean(parts[0]), path.Clean(parts[1])
		switch {
		case targets[target]:
			f.add(attribute, "two binds have the target %s", target)
		case strings.HasPrefix(source, "~"):
			f.add(attribute, "~ is not expanded in %q; write the whole path", bind)
		case n.WorkDir == "" && (source == ".." || strings.HasPrefix(source, "../")):
			f.add(attribute, "%q leaves the repository", parts[0])
		}
		targets[target] = true
		if len(parts) < 3 {
			continue
		}
		for option := range strings.SplitSeq(parts[2], ",") {
			if !slices.Contains(strings.Fields("ro rw z Z nocopy shared slave private rshared rslave rprivate cached delegated consistent"), option) {
				f.add(attribute, "%q is not an option of a bind, such as ro", option)
			}
		}
	}
}

// binds returns the binds as the engine takes them.
func (n *Node) binds(host *step.Host) (binds []string) {
	for _, bind := range valueOf(n.Provider.Docker).Binds {
		switch source, rest := splitBind(bind); {
		case !isRelative(source):
		case n.WorkDir != "":
			bind = path.Join(n.WorkDir, source) + rest
		default:
			bind = mirrorOf(host, source).Dest() + rest
		}
		binds = append(binds, bind)
	}
	return binds
}

// mirrorOf returns the copy of a repository path that containers mount. Its location is the same
// for every revision and every node.
func mirrorOf(host *step.Host, source string) mirror.Mirror {
	source = path.Clean(source)
	// The path is hashed since it may be a secret. Changing this name would replace the nodes.
	sum := sha256.Sum256([]byte(source))
	name := hex.EncodeToString(sum[:10])
	return mirror.Mirror{Files: host.Content.Repo, Path: source, Dir: stateDir(host, "binds", name)}
}

// currentBinds caches, for one run, which copies are up to date.
type currentBinds map[string]bool

func (n *Node) outdatedBinds(ctx context.Context, host *step.Host) (outdated []mirror.Mirror, err error) {
	current, _ := step.Table(host, func() (*currentBinds, error) { return &currentBinds{}, nil })
	for _, bind := range valueOf(n.Provider.Docker).Binds {
		source, _ := splitBind(bind)
		if !isRelative(source) || n.WorkDir != "" || (*current)[source] {
			continue
		}
		copied := mirrorOf(host, source)
		if (*current)[source], err = copied.Current(ctx); err != nil {
			return nil, fmt.Errorf("cannot bind %s from the repository: %w", source, err)
		}
		if !(*current)[source] {
			outdated = append(outdated, copied)
		}
	}
	return outdated, nil
}

func (n *Node) copyBinds(ctx context.Context, host *step.Host) error {
	outdated, err := n.outdatedBinds(ctx, host)
	for _, copied := range outdated {
		if copyErr := copied.Update(ctx); copyErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot copy %s from the repository: %w", copied.Path, copyErr))
		}
	}
	return err
}
