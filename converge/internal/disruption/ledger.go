package disruption

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	ledgerFormat = 1
	// Prefix starts the key of every ledger.
	Prefix = "leases/"
)

// A Ledger is the one object that says who has a group's leases. It is only ever replaced on
// the condition that it is still as it was read. The zero Ledger is a missing one.
type Ledger struct {
	Format int `json:"format"`
	// Origin tells this ledger from an earlier one that was deleted.
	Origin string `json:"origin"`
	// Serial counts the writes. So no two versions are alike, and each write voids any that is still on its way.
	Serial int `json:"serial"`
	// Grants counts the leases that were ever taken.
	Grants  int      `json:"grants"`
	Holders []Holder `json:"holders"`
	// Next is the host that has waited longest. No other is listed, so a ledger does not grow with its group.
	Next Waiter `json:"next,omitzero"`
}

// An Identity tells a host also from another that has its name.
type Identity struct {
	Host string `json:"host"`
	ID   string `json:"id"`
}

// A Holder has a lease.
type Holder struct {
	Identity
	// Since is by the bucket's clock, and only for showing. The next reader fills it in.
	Since time.Time `json:"since,omitzero"`
}

// A Waiter goes before every host that has had a lease since it began to wait.
type Waiter struct {
	Identity
	// Ticket is the number of the first grant that it did not get.
	Ticket int `json:"ticket"`
	// Interval is the time between its runs.
	Interval time.Duration `json:"interval"`
}

// LedgerKey returns the key of a group's ledger.
func LedgerKey(group string) string { return Prefix + group + ".json" }

// GroupOf is the reverse of LedgerKey.
func GroupOf(key string) (group string, ok bool) {
	return strings.CutSuffix(strings.TrimPrefix(key, Prefix), ".json")
}

// ParseLedger reads a ledger that the bucket took at modified.
func ParseLedger(data []byte, modified time.Time) (Ledger, error) {
	var l Ledger
	switch err := json.Unmarshal(data, &l); {
	case l.Format > ledgerFormat:
		return Ledger{}, fmt.Errorf("it has format %d, from a newer hpt-agent; upgrade this one", l.Format)
	case err != nil || l.Format < 1 || l.Origin == "":
		return Ledger{}, errors.New("it is damaged; delete it, and the hosts that have a lease enter it again")
	}
	for i, holder := range l.Holders {
		if holder.Since.IsZero() {
			l.Holders[i].Since = modified.UTC().Truncate(time.Second)
		}
	}
	return l, nil
}

// Successor returns what to write in place of the version that l was made from.
func (l Ledger) Successor() Ledger {
	l.Format, l.Serial = ledgerFormat, l.Serial+1
	return l
}

// Without returns the ledger with every lease of that host's name freed.
func (l Ledger) Without(host string) (_ Ledger, found bool) {
	before := len(l.Holders)
	l.Holders = slices.DeleteFunc(slices.Clone(l.Holders), func(h Holder) bool { return h.Host == host })
	return l, len(l.Holders) < before
}

func (l Ledger) has(who Identity) bool {
	return slices.ContainsFunc(l.Holders, func(h Holder) bool { return h.Identity == who })
}

func (l Ledger) with(who Identity) Ledger {
	l.Holders, l.Grants = append(slices.Clip(l.Holders), Holder{Identity: who}), l.Grants+1
	if l.Next.Identity == who {
		l.Next = Waiter{}
	}
	return l
}
