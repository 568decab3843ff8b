package job

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// elapses returns the first times from 2030 on that systemd gives an expression.
func elapses(calendar string, count int) ([]string, error) {
	cmd := exec.Command("systemd-analyze", "calendar", "--base-time=2029-12-31 23:59:59", fmt.Sprint("--iterations=", count), "--", calendar)
	cmd.Env = []string{"TZ=UTC"}
	output, err := cmd.CombinedOutput()
	var times []string
	for _, match := range regexp.MustCompile(`(?m)^\s*(?:Next elapse|Iter[^:]*): \w+ (\S+ \d\d:\d\d)`).FindAllStringSubmatch(string(output), -1) {
		times = append(times, match[1])
	}
	return times, err
}

func TestCronScheduleFiresAtTheSameTimes(t *testing.T) {
	testhost.Need(t, "systemd-analyze")
	const count = 30
	isMidnight := func(at time.Time) bool { return at.Hour()+at.Minute() == 0 }
	for text, fires := range map[string]func(time.Time) bool{
		"*/25 */7 * * *": func(at time.Time) bool { return at.Minute()%25 == 0 && at.Hour()%7 == 0 },
		"5/20 9-17/4 * * 1-5": func(at time.Time) bool {
			return at.Minute()%20 == 5 && slices.Contains([]int{9, 13, 17}, at.Hour()) && at.Weekday()%6 != 0
		},
		"0 0 13 * FRI":   func(at time.Time) bool { return isMidnight(at) && (at.Day() == 13 || at.Weekday() == time.Friday) },
		"0 0 */2 * mon":  func(at time.Time) bool { return isMidnight(at) && at.Day()%2 == 1 && at.Weekday() == time.Monday },
		"0 0 1-31 * mon": isMidnight,
		"0 0 1 * 0-6":    isMidnight,
		"0 0 30 feb 7":   func(at time.Time) bool { return isMidnight(at) && at.Month() == 2 && at.Weekday() == time.Sunday },
		"0 0 * jan,jul-aug */3": func(at time.Time) bool {
			return isMidnight(at) && slices.Contains([]time.Month{1, 7, 8}, at.Month()) && at.Weekday()%3 == 0
		},
		"0\t0 * * sat-sun": func(at time.Time) bool { return isMidnight(at) && at.Weekday()%6 == 0 },
		"@weekly":          func(at time.Time) bool { return isMidnight(at) && at.Weekday() == time.Sunday },
		"@daily":           isMidnight,
	} {
		when, err := parseSchedule(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var got, want []string
		for _, calendar := range when.calendars {
			times, err := elapses(calendar, count)
			if got = append(got, times...); err != nil {
				t.Fatalf("%s: systemd refuses %q", text, calendar)
			}
		}
		for at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC); len(want) < count; at = at.Add(time.Minute) {
			if fires(at) {
				want = append(want, at.Format("2006-01-02 15:04"))
			}
		}
		if got = slices.Compact(slices.Sorted(slices.Values(got))); len(got) < count || !slices.Equal(got[:count], want) {
			t.Errorf("%s, as %q, fires at\n%q, want\n%q", text, when.calendars, got, want)
		}
	}
}

func TestCalendarBecomesACrontab(t *testing.T) {
	for text, want := range map[string]string{
		"weekly": "0 0 * * 1", "quarterly": "0 0 1 1,4,7,10 *", "*:0/15": "0,15,30,45 * * * *", "Sat,Sunday *-*-* 3:05:00": "5 3 * * 6-7", "Mon": "0 0 * * 1",
		"Mon *-*-1..7": "", "daily UTC": "", "*:*:0/10": "", "*-02~01": "", "2040-01-01 12:00": "",
	} {
		if when, err := parseSchedule(text); err != nil || when.crontab != want {
			t.Errorf("%s: got %q, %v; want %q", text, when.crontab, err, want)
		}
	}
}

func TestBadScheduleIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "60 * * * *", "* * * *", "* * * * * *", "*/0 * * * *", "*/90 * * * *", "0 0 30 2 *", "0 22-2 * * *", "0 0 L * *", "0 0 * * mon#2", "1,,2 * * * *", "-1 * * * *",
		"@every 5m", "@sometimes", "dayly", "25:00", "*:*/5", "Fri..Mon", "*-02-30", "daily Mars/Olympus", "daily\nOnBootSec=1", "5m",
	} {
		if when, err := parseSchedule(text); err == nil {
			t.Errorf("%q is taken for %+v", text, when)
		}
	}
}

func TestSystemdTakesEveryCalendarThatCompiles(t *testing.T) {
	testhost.Need(t, "systemd-analyze")
	random := rand.New(rand.NewPCG(1, 7))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	part := func() string {
		return pick("*", "*", "1", "02", "1,9", "2..5", "0/15", "1/2", "3..9/3", "2..3/5", "12", "28", "31", "5/20", "3..3")
	}
	for tried := 0; tried < testhost.Rounds(150); {
		text := pick("", "Mon ", "Tue..Sun ", "sat,Monday ", "Mon-Fri ", "daily ") +
			pick("", pick("", "*-", "2040-", "2031/2-")+part()+pick("-", "-", "~")+part()+" ") +
			pick("", part()+":"+part()+pick("", ":"+part())+" ") + pick("", "", "UTC")
		if when, err := parseSchedule(text); err == nil {
			tried++
			if _, err := elapses(when.calendars[0], 1); err != nil {
				t.Errorf("systemd refuses %q", strings.TrimSpace(text))
			}
		}
	}
}

func FuzzSchedule(f *testing.F) {
	f.Add("*/5 1-3 1,15 jan sat-sun")
	f.Add("Mon..Fri 2030-*~3/1 1:2:3 UTC")
	f.Fuzz(func(t *testing.T, text string) {
		when, err := parseSchedule(text)
		if _, again := parseSchedule(when.crontab); err == nil && when.crontab != "" && again != nil {
			t.Errorf("%q gives the crontab %q: %v", text, when.crontab, again)
		}
	})
}
