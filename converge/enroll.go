package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/enroll"
)

type (
	// EnrollOptions are what Enroll writes beside the source, and how it goes about it.
	EnrollOptions = enroll.Options
	// An Enrollment says what Enroll found and did.
	Enrollment = enroll.Enrollment
)

// NoService says that an enrollment wrote the config, but that nothing will run it.
const NoService = enroll.NoService

// Enroll makes url the host's source, and hands the host to the service.
func (a *Agent) Enroll(ctx context.Context, url string, options EnrollOptions) (*Enrollment, error) {
	return enroll.Enroll(ctx, a.options(), url, options)
}
