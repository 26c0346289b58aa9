package config

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration is a length of time, written as 90s, 20m, 1h30m or 7d.
type Duration struct{ time.Duration }

var (
	daysAndRest = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)
	errDuration = errors.New("write a number and a unit, such as 90s, 20m, 1h30m or 7d")
)

// String leaves out the units that are zero: 1h, not 1h0m0s.
func (d Duration) String() string {
	if d.Duration > 0 && d.Duration%day == 0 && d.Duration < 10000*day {
		return strconv.FormatInt(int64(d.Duration/day), 10) + "d"
	}
	text := d.Duration.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText writes the duration as a file would.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what [time.ParseDuration] does, and whole days.
func (d *Duration) UnmarshalText(text []byte) error {
	rest, days := string(text), time.Duration(0)
	if m := daysAndRest.FindStringSubmatch(rest); m != nil {
		n, _ := strconv.Atoi(m[1]) // at most four digits
		rest, days = "0"+m[2], time.Duration(n)*day
	}
	parsed, err := time.ParseDuration(rest)
	if err != nil || parsed > math.MaxInt64-days {
		return errDuration
	}
	d.Duration = days + parsed
	return nil
}

// Size is a number of bytes, written as 512MB or 4GB.
type Size int64

// The units of a Size.
const (
	KB Size = 1 << (10 * (iota + 1))
	MB
	GB
	TB
)

var (
	sizeUnits    = []string{"B", "KB", "MB", "GB", "TB"}
	numberOfUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])I?B?|B)$`)
	errSize      = errors.New("write a number and a unit, such as 512MB or 4GB")
)

// String uses the largest unit that loses nothing.
func (s Size) String() string {
	unit := 0
	for s != 0 && s%KB == 0 && unit < len(sizeUnits)-1 {
		s /= KB
		unit++
	}
	return strconv.FormatInt(int64(s), 10) + sizeUnits[unit]
}

// MarshalText writes the size as a file would.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText takes 4GB, 4GiB, 4Gi and 4g alike, as powers of 1024.
func (s *Size) UnmarshalText(text []byte) error {
	m := numberOfUnit.FindStringSubmatch(strings.ToUpper(string(text)))
	if m == nil {
		return errSize
	}
	bytes, err := strconv.ParseFloat(m[1], 64)
	if m[2] != "" {
		bytes = math.Ldexp(bytes, 10*(1+strings.Index("KMGT", m[2])))
	}
	if err != nil || bytes >= math.MaxInt64 {
		return errSize
	}
	*s = Size(bytes)
	return nil
}
