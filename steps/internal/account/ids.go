package account

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// homes is where useradd puts a home by default.
const homes = "/home"

// An idRange holds the numbers that the tools choose from.
type idRange struct {
	first, last int
	// downward is how system accounts are numbered.
	downward bool
}

func (r idRange) holds(id int) bool { return r.first <= id && id <= r.last }

// readLoginDefs returns the numbers that login.defs(5) sets.
func readLoginDefs() map[string]int {
	text, _ := os.ReadFile("/etc/login.defs") // the tools also fall back on their defaults
	defs := map[string]int{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) >= 2 {
			number, _ := strconv.ParseInt(strings.Trim(fields[1], `"`), 0, 0) // it may be octal or hexadecimal
			defs[fields[0]] = int(number)
		}
	}
	return defs
}

// newHomePerms returns the mode that useradd gives a home.
func newHomePerms() uint32 {
	defs := readLoginDefs()
	return uint32(cmp.Or(defs["HOME_MODE"], 0o777&^cmp.Or(defs["UMASK"], 0o022)))
}

// readRange takes UID or GID for the database.
func readRange(database string, system bool) idRange {
	defs := readLoginDefs()
	first := cmp.Or(defs[database+"_MIN"], 1000)
	if system {
		return idRange{cmp.Or(defs["SYS_"+database+"_MIN"], 101), cmp.Or(defs["SYS_"+database+"_MAX"], first-1), true}
	}
	return idRange{first: first, last: cmp.Or(defs[database+"_MAX"], 60000)}
}

// orphanedHomeIDs returns the uids and gids of the folders in /home that have
// outlived their user or group, apart from the folder except.
func orphanedHomeIDs(host *step.Host, except string) []int {
	accounts, err := passwd.Load(host)
	if err != nil {
		return nil
	}
	names, _ := host.FS.ReadDir(homes) // a host need not have one
	var ids []int
	for _, name := range names {
		have, err := host.FS.Lstat(path.Join(homes, name))
		if err != nil || have.Type != fs.ModeDir || path.Join(homes, name) == except {
			continue
		}
		if accounts.UserName(have.UID) == strconv.Itoa(have.UID) {
			ids = append(ids, have.UID)
		}
		if accounts.GroupName(have.GID) == strconv.Itoa(have.GID) {
			ids = append(ids, have.GID)
		}
	}
	return ids
}

// unusedID returns a number that no user or group has and that is not
// reserved, or 0 if the tools can be left to choose. They would hand out again
// the number that was freed last, and with it all the files that it owns.
func unusedID(ctx context.Context, accounts *passwd.Table, ids idRange, reserved []int) (int, error) {
	taken := slices.DeleteFunc(slices.Clone(reserved), func(id int) bool { return !ids.holds(id) })
	if len(taken) == 0 {
		return 0, nil
	}
	for _, user := range accounts.LocalUsers() {
		if ids.holds(user.UID) {
			taken = append(taken, user.UID)
		}
	}
	size := ids.last - ids.first + 1
	from, stride := slices.Max(taken), 1
	if ids.downward {
		from, stride = slices.Min(taken), size-1
	}
	for range size {
		from = ids.first + (from-ids.first+stride)%size
		if slices.Contains(taken, from) {
			continue
		}
		user, err := passwd.Optional(accounts.User(ctx, strconv.Itoa(from)))
		if err != nil {
			return 0, err
		}
		if group, err := passwd.Optional(accounts.Group(ctx, strconv.Itoa(from))); err != nil || user == nil && group == nil {
			return from, err
		}
	}
	return 0, fmt.Errorf("cannot find an unused number from %d to %d; choose one with uid or gid", ids.first, ids.last)
}
