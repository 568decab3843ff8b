package settings

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/schedule"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// decodeDaemon reads when the host runs, and where its results go.
func (s *Settings) decodeDaemon(doc *document, text []byte) (err error) {
	wrong := func(key, format string, args ...any) error {
		return &input.Error{File: s.File, Line: lineOf(text, key), Cause: fmt.Sprintf(format, args...)}
	}
	if s.Schedule, err = schedule.Parse(cmp.Or(doc.Schedule, schedule.Default)); err != nil {
		return wrong("schedule", "cannot use the schedule %q: %v", doc.Schedule, err)
	}
	if doc.Splay != "" {
		if s.Schedule, err = s.Schedule.WithSplay(doc.Splay); err != nil {
			return wrong("splay", "cannot use the splay: %v", err)
		}
	}
	s.Report = Report{Bucket: doc.Report.Bucket, MetricsListen: doc.Report.MetricsListen, MetricsTextfile: s.resolve(doc.Report.MetricsTextfile)}
	if s.Report.Bucket != "" && !isReportBucket(s.Report.Bucket) {
		return wrong("bucket", `the report bucket must be written as "s3://BUCKET" or "s3://BUCKET/PREFIX", or for a folder as "file:///FOLDER"`)
	}
	if listen := s.Report.MetricsListen; listen != "" && !isListenAddress(listen) {
		return wrong("metrics_listen", `metrics_listen is %q; write an address and a port, such as "127.0.0.1:9469"`, listen)
	}
	if file := doc.Report.MetricsTextfile; file != "" && !strings.HasSuffix(file, ".prom") {
		return wrong("metrics_textfile", "metrics_textfile is %q; name a file that ends in .prom, since the node exporter reads no other", file)
	}
	return nil
}

func isReportBucket(url string) bool {
	if name, ok := strings.CutPrefix(url, "s3://"); ok {
		return name != "" && name[0] != '/'
	}
	_, err := bucket.ParseFolderURL(url)
	return err == nil
}

func isListenAddress(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}
