package disruption

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a host without the package must agree with the one that validated the config
)

const minutesPerDay = 24 * 60

// A Window is a stretch of the week, as a clock on the wall shows it. So it is an hour shorter
// or longer in a night in which that clock is changed, and never open at a time that it does not name.
type Window struct {
	Text string
	// Days are those on which it opens, by time.Weekday.
	Days [7]bool
	// From and To are minutes after the midnight that starts such a day. To may be in the next.
	From, To int
	// Zone is empty for the host's own.
	Zone string
}

// ParseWindow reads [DAYS] HH:MM-HH:MM [ZONE].
func ParseWindow(text string) (Window, error) {
	w := Window{Text: strings.Join(strings.Fields(text), " ")}
	parts := regexp.MustCompile(`^(?:([A-Za-z][A-Za-z, .-]*) )?(\d\d?):(\d\d) ?- ?(\d\d?):(\d\d)(?: (\S+))?$`).FindStringSubmatch(w.Text)
	if parts == nil {
		return Window{}, fmt.Errorf(`window is %q; write days, times and a time zone, such as "Mon-Fri 22:00-05:00 Europe/Berlin"`, text)
	}
	w.Zone = parts[6]
	if err := errors.Join(w.setDays(parts[1]), w.setTimes(parts[2:6]), checkZone(w.Zone)); err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return Window{}, fmt.Errorf("in the window %q, %s", text, cause)
	}
	return w, nil
}

func (w *Window) setDays(list string) error {
	if list == "" {
		list = "Mon-Sun"
	}
	for item := range strings.SplitSeq(strings.ReplaceAll(list, "..", "-"), ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := parseDay(from)
		last, lastErr := parseDay(to)
		if err := errors.Join(firstErr, lastErr); err != nil {
			return err
		}
		for day := first; day != last; day = (day + 1) % 7 {
			w.Days[day] = true
		}
		w.Days[last] = true
	}
	return nil
}

func parseDay(name string) (time.Weekday, error) {
	name = strings.TrimSpace(name)
	for day := time.Sunday; day <= time.Saturday; day++ {
		if strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3]) {
			return day, nil
		}
	}
	return 0, fmt.Errorf("%q is no day; write a name such as Sun, a list such as Sat,Sun or a range such as Mon-Fri", name)
}

func (w *Window) setTimes(digits []string) error {
	var minutes [2]int
	for i := range minutes {
		hour, _ := strconv.Atoi(digits[2*i])
		minute, _ := strconv.Atoi(digits[2*i+1])
		// Only the end may be 24:00.
		if minutes[i] = hour*60 + minute; minute > 59 || minutes[i] >= minutesPerDay+i {
			return fmt.Errorf("%s:%s is no time of day", digits[2*i], digits[2*i+1])
		}
	}
	w.From, w.To = minutes[0], minutes[1]
	if w.To == w.From {
		return errors.New("the start and the end are the same; for a whole day, write 00:00-24:00")
	}
	if w.To < w.From {
		w.To += minutesPerDay
	}
	return nil
}

// checkZone refuses the names that only some hosts' folders of zones have.
func checkZone(name string) error {
	_, err := time.LoadLocation(name)
	hostOnly := slices.Contains([]string{"Local", "localtime", "posixrules"}, name) || strings.HasPrefix(name, "posix/") || strings.HasPrefix(name, "right/")
	if err != nil || hostOnly {
		return fmt.Errorf("%q is no time zone; write one such as Europe/Berlin or UTC, or none for the host's own", name)
	}
	return nil
}

func (w Window) includes(wall time.Time) bool {
	minute, day := wall.Hour()*60+wall.Minute(), wall.Weekday()
	return w.Days[day] && w.From <= minute && minute < w.To || w.Days[(day+6)%7] && minute+minutesPerDay < w.To
}

// next returns now if the window is open, and otherwise when it opens. It goes minute by
// minute, which is right whatever the zone does to its clocks.
func (w Window) next(now time.Time) time.Time {
	if zone, err := time.LoadLocation(w.Zone); err == nil && w.Zone != "" {
		now = now.In(zone)
	}
	for !w.includes(now) {
		now = now.Truncate(time.Minute).Add(time.Minute)
	}
	return now
}

// Windows are open while any one of them is, and always if there is none.
type Windows []Window

// Opens returns the zero time if they are open, and otherwise when the first opens, in
// its own zone. now is in the host's zone.
func (ws Windows) Opens(now time.Time) (first time.Time) {
	for _, w := range ws {
		next := w.next(now)
		if next.Equal(now) {
			return time.Time{}
		}
		if first.IsZero() || next.Before(first) {
			first = next
		}
	}
	return first
}

func (ws Windows) String() string {
	texts := make([]string, len(ws))
	for i, w := range ws {
		texts[i] = w.Text
	}
	return strings.Join(texts, " or ")
}
