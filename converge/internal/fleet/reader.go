package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
)

const (
	reportReaders  = 64
	maxReportBytes = 4 << 20
)

// A reportReader reads the reports of all hosts, each again only when it has changed.
type reportReader struct {
	store bucket.Store
	url   string
	// brief drops the facts and the scope, which are most of a report.
	brief bool
	known map[string]storedReport
	// fetched counts the objects that have been downloaded.
	fetched int
}

// A storedReport is one object under hosts/: a report, or the reason why it is none.
type storedReport struct {
	Key      string         `json:"-"`
	ETag     string         `json:"etag"`
	Modified time.Time      `json:"-"`
	Report   rollout.Report `json:"report"`
	Fault    string         `json:"fault,omitempty"`
}

// openReports connects to nothing. With no url, it takes the agent config's bucket.
func openReports(env *runenv.Env, url string) (*reportReader, error) {
	if url = cmp.Or(url, env.Settings.Report.Bucket); url == "" {
		return nil, fmt.Errorf("there is no report bucket: pass --bucket s3://BUCKET/PREFIX, or set bucket under [report] in %s", env.Settings.File)
	}
	store, err := openBucket(env, url)
	if err != nil {
		return nil, fmt.Errorf("cannot open the report bucket: %w", err)
	}
	return &reportReader{store: store, url: url}, nil
}

// read returns every object under hosts/ in the order of the hosts' names, or an
// error: never a part.
func (r *reportReader) read(ctx context.Context) ([]storedReport, error) {
	objects, err := r.store.List(ctx, rollout.HostsPrefix, false)
	if err != nil {
		return nil, fmt.Errorf("cannot list the reports in %s: %w", r.url, err)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stored := make([]storedReport, len(objects))
	slots := make(chan struct{}, reportReaders)
	var readers sync.WaitGroup
	for i, object := range objects {
		key := object.Key
		if _, ok := rollout.HostOf(key); !ok || ctx.Err() != nil {
			continue
		}
		if known, ok := r.known[key]; ok && known.ETag == object.ETag && known.ETag != "" {
			known.Key, known.Modified = key, object.Modified
			stored[i] = known
			continue
		}
		r.fetched++
		slots <- struct{}{}
		readers.Go(func() {
			defer func() { <-slots }()
			var err error
			// A host may have been forgotten since the listing.
			if stored[i], err = r.fetch(ctx, key, object); err != nil && !errors.Is(err, fs.ErrNotExist) {
				fail(fmt.Errorf("cannot read %s in %s: %w", key, r.url, err))
			}
		})
	}
	readers.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	stored = slices.DeleteFunc(stored, func(s storedReport) bool { return s.Key == "" })
	slices.SortStableFunc(stored, func(a, b storedReport) int { return cmp.Compare(a.Report.Host, b.Report.Host) })
	r.known = make(map[string]storedReport, len(stored))
	for _, s := range stored {
		r.known[s.Key] = s
	}
	return stored, nil
}

func (r *reportReader) fetch(ctx context.Context, key string, listed bucket.Object) (storedReport, error) {
	body, _, err := r.store.Get(ctx, listed.Key, "")
	if err != nil {
		return storedReport{}, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxReportBytes+1))
	if err != nil {
		return storedReport{}, err
	}
	// The body is no older than the listing. A server that keeps files may answer with
	// the ETag of a newer one, under which a stale report would never be read again.
	stored := storedReport{Key: key, ETag: listed.ETag, Modified: listed.Modified}
	if stored.Report, err = parseStored(key, data); err != nil {
		stored.Fault = fmt.Sprintf("cannot read %s: %v", key, err)
	}
	if r.brief {
		stored.Report.Facts, stored.Report.Scope = nil, nil
	}
	return stored, nil
}

func parseStored(key string, data []byte) (rollout.Report, error) {
	if len(data) > maxReportBytes {
		return rollout.Report{}, errors.New("it is larger than any report")
	}
	report, err := rollout.ParseReport(data)
	// A host's key may be limited to its own object, so the name in that is the one to trust.
	if err == nil && rollout.ReportKey(report.Host) != key {
		return rollout.Report{}, fmt.Errorf("it is the report of another host, %q", report.Host)
	}
	return report, err
}
