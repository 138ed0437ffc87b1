package cloud

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // time zones are checked the same way on a host that has no zone files

	"github.com/robfig/cron/v3"

	"stackyard/config/typed"
)

// Day is the unit of most retention periods.
const Day = 24 * time.Hour

// Cron is a schedule of five fields, the only form that Google's services take.
type Cron string

var (
	cronWords = map[string]string{
		"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *",
		"@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *",
	}
	cronParser    = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
	sundayAsSeven = strings.NewReplacer("-7", "-6,0", "/7", "/7", "7", "0")
	// cronEpoch is a fixed start, so that a schedule is judged the same on every day.
	cronEpoch = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Normalize implements programs.Normalizer.
func (Cron) Normalize(text string) (string, error) {
	if expanded, ok := cronWords[strings.ToLower(text)]; ok {
		return expanded, nil
	}
	fields := strings.Fields(text)
	if len(fields) != 5 || strings.ContainsAny(text, "=?") {
		return "", fmt.Errorf(`%s is not a schedule; give minute, hour, day, month and weekday, like "0 3 * * *"`, typed.Quote(text))
	}
	if strings.Contains(fields[4], "-7/") {
		return "", fmt.Errorf("%s steps through a range that ends in 7; list the days instead, like 1,3,5,0", typed.Quote(text))
	}
	fields[4] = sundayAsSeven.Replace(fields[4])
	text = strings.Join(fields, " ")
	schedule, err := cronParser.Parse(text)
	if err != nil {
		return "", fmt.Errorf("%s is not a schedule: %w", typed.Quote(text), err)
	}
	if schedule.Next(cronEpoch).IsZero() {
		return "", fmt.Errorf("%s names a date that never comes; check its day and month", typed.Quote(text))
	}
	return text, nil
}

// ShortestGap returns the least time between two runs, or zero when the input is not set.
func (c Cron) ShortestGap() time.Duration {
	schedule, err := cronParser.Parse(string(c))
	if err != nil {
		return 0
	}
	var shortest time.Duration
	at := schedule.Next(cronEpoch)
	for range 500 {
		next := schedule.Next(at)
		if next.IsZero() {
			break
		}
		if gap := next.Sub(at); shortest == 0 || gap < shortest {
			shortest = gap
		}
		at = next
	}
	return shortest
}

// TimeZone is a name from the IANA database.
type TimeZone string

// Normalize implements programs.Normalizer.
func (TimeZone) Normalize(text string) (string, error) {
	if strings.EqualFold(text, "UTC") {
		return "Etc/UTC", nil
	}
	if _, err := time.LoadLocation(text); err != nil || text == "Local" {
		return "", fmt.Errorf("%s is not a time zone; write it like Europe/Paris, with its capitals", typed.Quote(text))
	}
	return text, nil
}

// Clock is a time of day, stored as "HH:MM".
type Clock string

var clockTime = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d$`)

// Normalize implements programs.Normalizer.
func (Clock) Normalize(text string) (string, error) {
	if strings.Index(text, ":") == 1 {
		text = "0" + text
	}
	return Conform(text, clockTime, "a time of day; write it like 03:00 or 22:30")
}

// Parts returns the hour and the minute.
func (c Clock) Parts() (hour, minute int) {
	at, _ := time.Parse("15:04", string(c))
	return at.Hour(), at.Minute()
}
