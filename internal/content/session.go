package content

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// defaultOutageBudget is how much time a server's failures may cost in all before
// the rest of the run takes it to be down. One timeout spends it; one bad
// object, or a step's retry against a server that is starting, does not.
const defaultOutageBudget = 2 * time.Second

// A session holds a Store's connections, and what its remotes have answered so far.
type session struct {
	cache        *cache
	transport    *transfer.Transport
	outageBudget time.Duration
	warn         func(string)

	servers    map[string]*server
	buckets    map[Bucket]*bucket.Client
	checkouts  map[Git]*checkout
	gitServers []gitrepo.URL
	current    map[string]objectNote      // objects that need no further request, by the name of their note
	listings   map[string][]bucket.Object // by the name of their note
	listed     map[string]string          // the ETags in those, by the name of each object's note
}

type server struct {
	timeLost time.Duration
	failure  error
	warned   bool
}

func (s *Store) remote() (*session, error) {
	if s.session != nil {
		return s.session, nil
	}
	cache, err := openCache(s.CacheDir, s.statCache())
	if err != nil {
		return nil, err
	}
	s.session = &session{
		cache:        cache,
		transport:    transfer.New(s.getenv, s.deadlines),
		outageBudget: cmp.Or(s.outageBudget, defaultOutageBudget),
		warn: func(text string) {
			if s.Warn != nil {
				s.Warn(s.secrets().Redact(text))
			}
		},
		servers:   map[string]*server{},
		buckets:   map[Bucket]*bucket.Client{},
		checkouts: map[Git]*checkout{},
		current:   map[string]objectNote{},
		listings:  map[string][]bucket.Object{},
		listed:    map[string]string{},
	}
	return s.session, nil
}

func (s *session) close() error {
	s.transport.Close()
	var err error
	for _, tree := range s.checkouts {
		err = errors.Join(err, tree.Close())
	}
	return errors.Join(err, s.cache.close(s.trimCheckouts))
}

// request makes a request, or repeats the last failure of a server that is down.
func (s *session) request(address string, send func() error) error {
	if s.servers[address] == nil {
		s.servers[address] = &server{}
	}
	server := s.servers[address]
	if server.timeLost >= s.outageBudget {
		return server.failure
	}
	start := time.Now()
	err := send()
	if transfer.IsOutage(err) {
		server.timeLost += time.Since(start)
		server.failure = fmt.Errorf("%s is unavailable: %w", address, err)
		return server.failure
	}
	return err
}

// warnStale warns, once for each server, that cached content is used because it is down.
func (s *session) warnStale(address string, what fmt.Stringer) {
	if server := s.servers[address]; !server.warned {
		server.warned = true
		s.warn(fmt.Sprintf("%v; using cached content, which may be out of date, starting with %s", server.failure, what))
	}
}
