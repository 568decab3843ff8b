package job

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

var calendarNicknames = map[string]string{
	"minutely": "*:*", "hourly": "*:00", "daily": "00:00", "weekly": "Mon 00:00", "monthly": "*-01 00:00", "quarterly": "01,04,07,10-01 00:00",
	"semiannually": "01,07-01 00:00", "yearly": "01-01 00:00", "annually": "01-01 00:00",
}

// A calendar is what an expression of systemd.time(7) says.
type calendar struct {
	minutes, hours, days, months, weekdays set
	// beyondCron says that it has a part which cron lacks.
	beyondCron bool
}

// parseCalendar reads the expression itself, since a compile runs no command and may be on a
// machine without systemd.
func parseCalendar(words []string) (schedule, error) {
	when := schedule{calendars: []string{strings.Join(words, " ")}}
	c := calendar{minutes: set{0}, hours: set{0}, days: set{}.with(span{1, 31, 1}), months: set{}.with(span{1, 12, 1})}
	if last := words[len(words)-1]; len(words) > 1 && isLetter(last[0]) {
		if _, err := time.LoadLocation(last); err != nil || last == "Local" {
			return schedule{}, fmt.Errorf("%q is no time zone; %s", last, examples)
		}
		words, c.beyondCron = words[:len(words)-1], true
	}
	if spelled := calendarNicknames[strings.ToLower(words[0])]; spelled != "" && len(words) == 1 {
		words = strings.Fields(spelled)
	}
	var err error
	if isLetter(words[0][0]) {
		words, err = words[1:], c.readWeekdays(words[0])
	}
	if err == nil && len(words) > 0 && !strings.Contains(words[0], ":") {
		words, err = words[1:], c.readDate(words[0])
	}
	if err == nil && len(words) > 0 {
		words, err = words[1:], c.readTime(words[0])
	}
	if err == nil && len(words) > 0 {
		err = fmt.Errorf("%q is left over", words[0])
	}
	if err != nil {
		return schedule{}, fmt.Errorf("%w; %s", err, examples)
	}
	days, weekdays := c.days.spell(dayField, "%d", "-"), "*"
	if c.weekdays != nil {
		weekdays = c.weekdays.spell(weekdayField, "%d", "-")
	}
	if !c.beyondCron && (days == "*" || weekdays == "*") {
		when.crontab = strings.Join([]string{c.minutes.spell(minuteField, "%d", "-"), c.hours.spell(hourField, "%d", "-"), days, c.months.spell(monthField, "%d", "-"), weekdays}, " ")
	}
	return when, checkDayComes(c.months, c.days)
}

func isLetter(c byte) bool { return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }

func (c *calendar) readWeekdays(text string) error {
	number := func(name string) int {
		for day := 1; day <= 7; day++ {
			if full := time.Weekday(day % 7).String(); strings.EqualFold(name, full) || strings.EqualFold(name, full[:3]) {
				return day
			}
		}
		return 0
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		first, last, isRange := strings.Cut(strings.Replace(item, "..", "-", 1), "-")
		if !isRange {
			last = first
		}
		if number(first) == 0 || number(last) < number(first) {
			return fmt.Errorf("%q is no weekday, and no range between Mon and Sun", item)
		}
		c.weekdays = c.weekdays.with(span{number(first), number(last), 1})
	}
	return nil
}

func (c *calendar) readDate(text string) (err error) {
	days := dayField
	head, fromEnd, countsBack := strings.Cut(text, "~")
	parts := strings.Split(head, "-")
	if countsBack {
		parts, days.most, c.beyondCron = append(parts, fromEnd), 28, true
	}
	if len(parts) != 2 && len(parts) != 3 {
		return fmt.Errorf("%q is no date or time", text)
	}
	if len(parts) == 3 && parts[0] != "*" {
		c.beyondCron = true
		if _, err := readComponent(yearField, parts[0], false); err != nil {
			return err
		}
	}
	if c.months, err = readComponent(field{"month", 1, 12, nil}, parts[len(parts)-2], false); err == nil {
		c.days, err = readComponent(days, parts[len(parts)-1], countsBack)
	}
	return err
}

func (c *calendar) readTime(text string) (err error) {
	parts := strings.Split(text, ":")
	if len(parts) != 2 && len(parts) != 3 {
		return fmt.Errorf("%q is no time", text)
	}
	if len(parts) == 3 {
		seconds, err := readComponent(secondField, parts[2], false)
		if err != nil {
			return err
		}
		c.beyondCron = c.beyondCron || seconds[len(seconds)-1] != 0
	}
	if c.hours, err = readComponent(hourField, parts[0], false); err == nil {
		c.minutes, err = readComponent(minuteField, parts[1], false)
	}
	return err
}

func readComponent(f field, text string, countsBack bool) (set, error) {
	var numbers set
	for item := range strings.SplitSeq(text, ",") {
		s, err := f.span(item, "..")
		room := s.to - s.from
		if countsBack && !strings.Contains(item, "..") {
			room = s.from - f.least
		}
		switch {
		case err != nil:
			return nil, err
		case strings.Contains(item, "*") && text != "*":
			return nil, errors.New("in systemd's spelling a * stands alone, and a step follows a number, as in 0/15")
		case strings.ContainsAny(item, "/.") && s.step > room:
			return nil, fmt.Errorf("%q holds only one number; write that alone", item)
		}
		numbers = numbers.with(s)
	}
	return numbers, nil
}
