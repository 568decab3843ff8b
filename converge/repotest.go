package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/repotest"
)

// The options and results of a repository's tests.
type (
	TestOptions = repotest.Options
	TestRun     = repotest.Run
	TestResult  = repotest.Result
)

// Test runs the tests of a repository.
func (a *Agent) Test(ctx context.Context, options TestOptions) *TestRun {
	return repotest.Test(ctx, a.options(), options)
}
