// Package typed reads values and files the way people type and save them.
// Settings, program inputs and request bodies all go through it, so they accept the same spellings.
package typed

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	durationPart  = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([a-z]+)\s*`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

// ParseDuration reads "90s", "1h30m", "7d" or "2 hours". A bare number is seconds.
// The result is never negative and at most 100 years.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest != "" && strings.Trim(rest, "0123456789.") == "" {
		rest += "s"
	}
	var total float64
	for first := true; first || rest != ""; first = false {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || durationUnits[part[2]] == 0 {
			return 0, fmt.Errorf("%s is not a duration; write it like 90s, 15m, 8h or 7d", Quote(text))
		}
		amount, _ := strconv.ParseFloat(part[1], 64) // overflow gives +Inf, which the limit refuses
		total += amount * float64(durationUnits[part[2]])
		rest = rest[len(part[0]):]
	}
	if total > float64(100*365*day) {
		return 0, fmt.Errorf("%s is longer than the limit of 100 years", Quote(text))
	}
	return time.Duration(math.Round(total)), nil
}

// FormatDuration writes d in the largest unit that divides it, such as "7d" or "90s".
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0s"
	}
	for _, unit := range []string{"d", "h", "m", "s"} {
		if size := durationUnits[unit]; d%size == 0 {
			return strconv.FormatInt(int64(d/size), 10) + unit
		}
	}
	return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s"
}
