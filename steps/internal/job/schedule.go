package job

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A schedule is the same times in both spellings.
type schedule struct {
	atBoot bool
	// crontab is "" if cron cannot say it.
	crontab string
	// calendars are systemd's expressions, any of which starts the job.
	calendars []string
}

const examples = `write five cron fields such as "30 2 * * mon-fri", or a systemd calendar such as "Mon..Fri 02:30"`

func isAtBoot(text string) bool { return strings.TrimSpace(text) == "@reboot" }

func parseSchedule(text string) (schedule, error) {
	words := strings.Fields(text)
	switch {
	case len(words) == 0:
		return schedule{}, errors.New("it is missing; " + examples)
	case isAtBoot(text):
		return schedule{atBoot: true, crontab: "@reboot"}, nil
	case len(words) == 5 && !strings.Contains(text, ":"):
		return parseCrontab(words)
	case len(words) == 1 && cronNicknames[words[0]] != "":
		return parseCrontab(strings.Fields(cronNicknames[words[0]]))
	}
	return parseCalendar(words)
}

var cronNicknames = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

// A field is one part of a time. Its names stand for the numbers from least on.
type field struct {
	what        string
	least, most int
	names       []string
}

var (
	secondField  = field{"second", 0, 59, nil}
	minuteField  = field{"minute", 0, 59, nil}
	hourField    = field{"hour", 0, 23, nil}
	dayField     = field{"day of the month", 1, 31, nil}
	monthField   = field{"month", 1, 12, []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}}
	weekdayField = field{"day of the week", 0, 7, []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}}
	yearField    = field{"year", 1970, 2199, nil}
)

func (f field) number(text string) (int, error) {
	if i := slices.Index(f.names, strings.ToLower(text)); i >= 0 {
		return f.least + i, nil
	}
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || int(n) < f.least || int(n) > f.most {
		return 0, fmt.Errorf("%q is no %s, which is from %d to %d", text, f.what, f.least, f.most)
	}
	return int(n), nil
}

// A span is the numbers from from to to, in steps.
type span struct{ from, to, step int }

// span reads a number or a range with a mark between its ends, which a step may follow.
func (f field) span(text, mark string) (s span, err error) {
	ends, stepText, stepped := strings.Cut(text, "/")
	first, last, isRange := strings.Cut(ends, mark)
	if s = (span{f.least, f.most, 1}); stepped {
		if s.step, err = (field{"step for the " + f.what, 1, f.most - f.least + 1, nil}).number(stepText); err != nil {
			return s, err
		}
	}
	if ends == "*" {
		return s, nil
	}
	if s.from, err = f.number(first); err == nil && isRange {
		s.to, err = f.number(last)
	} else if !stepped {
		s.to = s.from
	}
	if err == nil && s.from > s.to {
		err = fmt.Errorf("the range %q runs backwards; write it as two", ends)
	}
	return s, err
}

// A set holds numbers in order.
type set []int

func (s set) with(more span) set {
	for n := more.from; n <= more.to; n += more.step {
		s = append(s, n)
	}
	slices.Sort(s)
	return slices.Compact(s)
}

// spell writes runs as ranges with a mark between their ends, and all of a field as *.
func (s set) spell(f field, format, mark string) string {
	if len(s) == f.most-f.least+1 {
		return "*"
	}
	var items []string
	for i := 0; i < len(s); i++ {
		first := i
		for i+1 < len(s) && s[i+1] == s[i]+1 {
			i++
		}
		item := fmt.Sprintf(format, s[first])
		if i > first {
			item += mark + fmt.Sprintf(format, s[i])
		}
		items = append(items, item)
	}
	return strings.Join(items, ",")
}

func checkDayComes(months, days set) error {
	const leapYear = 2024
	for _, month := range months {
		if days[0] <= time.Date(leapYear, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
			return nil
		}
	}
	return errors.New("that day never comes")
}

func parseCrontab(words []string) (schedule, error) {
	var sets [5]set
	var spelled []string
	for i, f := range []field{minuteField, hourField, dayField, monthField, weekdayField} {
		items := strings.Split(words[i], ",")
		for j, item := range items {
			if i == 4 && strings.Contains(strings.ToLower(item), "-sun") && !strings.HasPrefix(strings.ToLower(item), "sun") {
				item = strings.Replace(strings.ToLower(item), "-sun", "-7", 1)
			}
			s, err := f.span(item, "-")
			if err != nil {
				return schedule{}, err
			}
			if sets[i], items[j] = sets[i].with(s), item; strings.Contains(item, "/") && !strings.ContainsAny(item, "*-") {
				items[j] = fmt.Sprintf("%d-%d/%d", s.from, s.to, s.step) // not every cron takes a step without a range
			}
		}
		spelled = append(spelled, strings.Join(items, ","))
	}
	minutes, hours, days, months, weekdays := sets[0], sets[1], sets[2], sets[3], spellWeekdays(sets[4])
	calendar := func(weekdays, days string) string {
		return fmt.Sprintf("%s*-%s-%s %s:%s:00", weekdays, months.spell(monthField, "%02d", ".."), days, hours.spell(hourField, "%02d", ".."), minutes.spell(minuteField, "%02d", ".."))
	}
	when, dates := schedule{crontab: strings.Join(spelled, " ")}, days.spell(dayField, "%02d", "..")
	never := checkDayComes(months, days)
	// cron wants the date or the weekday, unless one of them begins with a star.
	if words[2][0] == '*' || words[4][0] == '*' {
		when.calendars = []string{calendar(weekdays, dates)}
		return when, never
	}
	if when.calendars = []string{calendar(weekdays, "*")}; never == nil {
		when.calendars = append(when.calendars, calendar("", dates))
	}
	return when, nil
}

// spellWeekdays returns what begins a calendar expression, which is nothing for every day.
func spellWeekdays(weekdays set) string {
	var names []string
	for day := 1; day <= 7; day++ {
		if slices.Contains(weekdays, day) || slices.Contains(weekdays, day%7) {
			names = append(names, time.Weekday(day % 7).String()[:3])
		}
	}
	if len(names) == 7 {
		return ""
	}
	return strings.Join(names, ",") + " "
}
