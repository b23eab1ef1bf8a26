package schema

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/kaptinlin/jsonschema"

	"github.com/onprest-go/onprest/dialect"
)

// format is a value of the format keyword.
type format struct {
	name    string
	applies typeSet
	// kind is what a string of this format is bound as.
	kind    dialect.Kind
	problem string
	// convert appends the bound form of a string, if the string is valid.
	convert func(dst []byte, s string) ([]byte, bool)
	// largest is set for the integer formats.
	largest int64
}

var formats = []*format{
	{"uuid", typeString, dialect.UUID, "must be a UUID such as 00112233-4455-6677-8899-aabbccddeeff", appendUUID, 0},
	{"decimal", typeString, dialect.Decimal, `must be a decimal in a string, such as "-12.50"`, appendDecimal, 0},
	{"byte", typeString, dialect.Bytes, "must be Base64, with padding", appendBinary, 0},
	{"date", typeString, dialect.Date, "must be a real date such as 2026-03-15", appendDate, 0},
	{"local-date-time", typeString, dialect.Timestamp, "must be a real date and time with no offset, such as 2026-03-15T08:45:47", appendTimestamp, 0},
	{"date-time", typeString, dialect.Instant, "must be a real date and time with an offset, such as 2026-03-15T08:45:47Z", appendInstant, 0},
	{"time", typeString, dialect.Text, "must be a time such as 08:45:47", checkTime, 0},
	{"int64", typeString | typeInteger, dialect.Int, "must be an integer from -9223372036854775808 to 9223372036854775807", nil, math.MaxInt64},
	{"int32", typeInteger, dialect.Int, "must be an integer from -2147483648 to 2147483647", nil, math.MaxInt32},
	{name: "float", applies: typeNumber},
	{name: "double", applies: typeNumber},
	libraryFormat("email", "an email address"),
	libraryFormat("uri", "an absolute URI"),
	libraryFormat("uri-reference", "a URI reference"),
	libraryFormat("hostname", "a host name"),
	libraryFormat("ipv4", "an IPv4 address"),
	libraryFormat("ipv6", "an IPv6 address"),
	{"duration", typeString, dialect.Text, "must be an ISO 8601 duration such as P1DT2H", checkDuration, 0},
}

// durationForm is wider than RFC 3339's, which has no P1Y2D, fraction or sign, and so not every interval.
var durationForm = regexp.MustCompile(`^P(?:\d+W|(?:-?\d+Y)?(?:-?\d+M)?(?:-?\d+D)?(?:T(?:-?\d+H)?(?:-?\d+M)?(?:-?\d+(?:\.\d{1,6})?S)?)?)$`)

func checkDuration(dst []byte, s string) ([]byte, bool) {
	return dst, durationForm.MatchString(s) && s != "P" && !strings.HasSuffix(s, "T")
}

func libraryFormat(name, phrase string) *format {
	valid := jsonschema.Formats[name]
	convert := func(dst []byte, s string) ([]byte, bool) { return dst, valid(s) }
	return &format{name: name, applies: typeString, kind: dialect.Text, problem: "must be " + phrase, convert: convert}
}

func formatNamed(name string) *format {
	for _, f := range formats {
		if f.name == name {
			return f
		}
	}
	return nil
}

// accepts passes values of a type that the format does not apply to.
func (f *format) accepts(value any, scratch []byte) bool {
	switch v := value.(type) {
	case string:
		if f.convert != nil {
			_, ok := f.convert(scratch, v)
			return ok
		}
		return f.applies&typeString == 0 || allDigits(strings.TrimPrefix(v, "-")) && f.holds(v)
	case json.Number:
		return f.largest == 0 || f.holds(string(v))
	default:
		return true
	}
}

func (f *format) holds(number string) bool {
	v, ok := integerValue(number)
	return ok && v.Kind == dialect.Int && v.Int <= f.largest && v.Int >= -f.largest-1
}

func appendUUID(dst []byte, s string) ([]byte, bool) {
	if len(s) != 36 {
		return dst, false
	}
	for i := range len(s) {
		c := s[i]
		if 'A' <= c && c <= 'F' {
			c += 'a' - 'A'
		}
		if hyphen := i == 8 || i == 13 || i == 18 || i == 23; hyphen != (c == '-') ||
			!hyphen && (c < '0' || c > '9') && (c < 'a' || c > 'f') {
			return dst, false
		}
		dst = append(dst, c)
	}
	return dst, true
}

func appendDecimal(dst []byte, s string) ([]byte, bool) {
	s, negative := strings.CutPrefix(s, "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	whole, fraction, pointed := strings.Cut(s, ".")
	if !allDigits(whole) || pointed && !allDigits(fraction) {
		return dst, false
	}
	if negative && strings.Trim(s, "0.") != "" {
		dst = append(dst, '-')
	}
	leadingZeros := len(whole) - max(1, len(strings.TrimLeft(whole, "0")))
	return append(dst, s[leadingZeros:]...), true
}

var strictBase64 = base64.StdEncoding.Strict()

func appendBinary(dst []byte, s string) ([]byte, bool) {
	dst, err := strictBase64.AppendDecode(dst, []byte(s))
	return dst, err == nil && !strings.ContainsAny(s, "\r\n") // The decoder skips line ends.
}

const (
	clockLayout     = "15:04:05.999999999"
	timestampLayout = time.DateOnly + "T" + clockLayout
)

func appendDate(dst []byte, s string) ([]byte, bool) {
	_, ok := parseDate(s)
	return append(dst, s...), ok
}

func appendTimestamp(dst []byte, s string) ([]byte, bool) {
	t, rest, ok := parseWallClock(s, "Tt ")
	if !ok || rest != "" {
		return dst, false
	}
	dst = t.AppendFormat(dst, time.RFC3339Nano) // This layout has a fast path; its Z is cut off.
	return dst[:len(dst)-1], true
}

func appendInstant(dst []byte, s string) ([]byte, bool) {
	t, rest, ok := parseWallClock(s, "Tt")
	offset, zoned := parseOffset(rest)
	t = t.Add(-offset)
	return t.AppendFormat(dst, time.RFC3339Nano), ok && zoned && t.Year() >= 1 && t.Year() <= 9999
}

// checkTime takes the offset that JSON Schema asks for, and also none, as results have.
func checkTime(dst []byte, s string) ([]byte, bool) {
	_, rest, ok := parseClock(s)
	_, zoned := parseOffset(rest)
	return dst, ok && (rest == "" || zoned)
}

// The parsers below stand in for time.Parse, which takes one-digit hours, commas
// and an offset of 24:60, and drops digits past the ninth without a word.

func parseDate(s string) (time.Time, bool) {
	if len(s) != len(time.DateOnly) || s[4] != '-' || s[7] != '-' {
		return time.Time{}, false
	}
	year, month, day := smallNumber(s[:4], 9999), smallNumber(s[5:7], 12), smallNumber(s[8:], 31)
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t, year >= 1 && month >= 1 && t.Day() == day
}

func parseWallClock(s, separators string) (t time.Time, rest string, ok bool) {
	if len(s) < 11 || strings.IndexByte(separators, s[10]) < 0 {
		return t, "", false
	}
	t, dated := parseDate(s[:10])
	clock, rest, ok := parseClock(s[11:])
	return t.Add(clock), rest, dated && ok
}

func parseClock(s string) (clock time.Duration, rest string, ok bool) {
	if len(s) < 8 || s[5] != ':' {
		return 0, "", false
	}
	clock, ok = parseHourMinute(s[:5])
	second := smallNumber(s[6:8], 59)
	clock += time.Duration(second) * time.Second
	rest, pointed := strings.CutPrefix(s[8:], ".")
	if pointed {
		ok = ok && rest != "" && allDigits(rest[:1])
		for unit := time.Second / 10; rest != "" && allDigits(rest[:1]); unit, rest = unit/10, rest[1:] {
			clock += time.Duration(rest[0]-'0') * unit
			ok = ok && (unit > 0 || rest[0] == '0')
		}
	}
	return clock, rest, ok && second >= 0
}

func parseOffset(s string) (time.Duration, bool) {
	if len(s) != len("+00:00") {
		return 0, s == "Z" || s == "z"
	}
	offset, ok := parseHourMinute(s[1:])
	if s[0] == '-' {
		return -offset, ok
	}
	return offset, ok && s[0] == '+'
}

func parseHourMinute(s string) (time.Duration, bool) {
	hour, minute := smallNumber(s[:2], 23), smallNumber(s[3:], 59)
	return time.Duration(hour*60+minute) * time.Minute, s[2] == ':' && hour >= 0 && minute >= 0
}

// smallNumber returns -1 unless s is digits for at most largest.
func smallNumber(s string, largest int) int {
	n := 0
	for i := range len(s) {
		n = n*10 + int(s[i]-'0')
	}
	if n > largest || !allDigits(s) {
		return -1
	}
	return n
}
