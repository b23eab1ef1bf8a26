package capfile

import (
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// maxLimit leaves room to add to a limit, and is exact in a float64.
const maxLimit = 1 << 53

// scalar is one setting. The messages about it never quote its text, which
// under sources may be a secret in the wrong place.
type scalar struct {
	key  string
	pos  Pos
	text string
	// given is set if the file has the setting, and known if text is its value:
	// not after a problem, nor offline for one that the environment holds.
	given, known bool
}

var variable = regexp.MustCompile(`^\$\{([A-Za-z_][A-Za-z0-9_]*)\}$`)

// scalar reads a setting that needs a value.
func (m *mapping) scalar(key string) scalar {
	node := m.node(key)
	if node == nil {
		return scalar{key: key, pos: m.pos}
	}
	v := scalar{key: key, pos: node.Pos, given: true}
	password := key == "password"
	switch {
	case node.Kind == yamltree.Map || node.Kind == yamltree.List:
		m.r.report(v.pos, "%s must be a single value, not %s; if this is text, put it in quotes", key, node.Kind)
	case node.Text == "" && password && node.Kind == yamltree.Null:
		m.r.report(m.field(key).Pos, "password has no value; give one, in quotes if it starts with #, or remove the key")
	case node.Text == "" && !password:
		m.r.report(m.field(key).Pos, "%s has no value; give one, or remove the key", key)
	case m.section.underSources && variable.MatchString(node.Text):
		v.text, v.known = m.r.lookUp(v, node.Text[2:len(node.Text)-1])
	case node.CutByComment && (password || key == "url" || key == "sql"):
		m.r.report(v.pos, "YAML ends this %s at the #, and reads the rest as a comment; "+
			"put the value in quotes or, if it is a comment, a space after the #", key)
	case m.section.underSources && !password && strings.Contains(node.Text, "${"):
		m.r.report(v.pos, "%s is taken from the environment only if all of it is ${NAME}; put the whole value in one variable", key)
	case !m.section.underSources && variable.MatchString(node.Text):
		m.r.report(v.pos, "${NAME} works only under sources; write the value of %s here", key)
	default:
		v.text, v.known = node.Text, true
	}
	return v
}

func (r *reader) lookUp(v scalar, name string) (text string, known bool) {
	if r.Offline {
		return "", false
	}
	text, set := os.LookupEnv(name)
	switch {
	case !set:
		r.report(v.pos, "the environment variable %s is not set; set it, or write the %s here", shorten(name), v.key)
	case text == "" && v.key != "password":
		r.report(v.pos, "the environment variable %s is empty; set it to the %s", shorten(name), v.key)
	default:
		return text, true
	}
	return "", false
}

// prose reads text that is meant for people, and may be empty.
func (m *mapping) prose(key string) string {
	node := m.node(key)
	if node != nil && node.Kind != yamltree.Map && node.Kind != yamltree.List {
		return node.Text
	}
	return m.scalar(key).text
}

// The methods below return fallback for a key that is absent or has a problem.

func (m *mapping) boolean(key string, fallback bool) bool {
	v := m.scalar(key)
	switch {
	case !v.known:
	case strings.EqualFold(v.text, "true"):
		return true
	case strings.EqualFold(v.text, "false"):
		return false
	default:
		m.r.report(v.pos, "%s must be true or false", key)
	}
	return fallback
}

func (m *mapping) count(key string, fallback, most int64) int64 {
	return m.r.count(m.scalar(key), fallback, most)
}

func (r *reader) count(v scalar, fallback, most int64) int64 {
	if !v.known {
		return fallback
	}
	n, err := strconv.ParseInt(v.text, 10, 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange):
		r.report(v.pos, "%s must be a whole number; write only digits", v.key)
	case n < 1:
		r.report(v.pos, "%s must be at least 1; raise it, or remove it", v.key)
	case n > most:
		r.report(v.pos, "%s is too large; write at most %d", v.key, most)
	default:
		return n
	}
	return fallback
}

func (m *mapping) duration(key string, fallback time.Duration) time.Duration {
	v := m.scalar(key)
	if !v.known {
		return fallback
	}
	d, err := time.ParseDuration(v.text)
	switch {
	case err != nil:
		m.r.report(v.pos, "%s must be a duration with a unit; write it like 500ms, 30s, 5m or 1h", key)
	case d <= 0:
		m.r.report(v.pos, "%s must be above zero; raise it, or remove it", key)
	default:
		return d
	}
	return fallback
}

var (
	sizeForm  = regexp.MustCompile(`^(-?[0-9]+(?:\.[0-9]+)?) ?([A-Za-z]*)$`)
	sizeUnits = map[string]float64{
		"": 1, "b": 1, "kb": 1 << 10, "kib": 1 << 10, "mb": 1 << 20, "mib": 1 << 20, "gb": 1 << 30, "gib": 1 << 30,
	}
)

func (m *mapping) size(key string, fallback int64) int64 {
	v := m.scalar(key)
	if !v.known {
		return fallback
	}
	var number, unit float64
	if parts := sizeForm.FindStringSubmatch(v.text); parts != nil {
		// The form leaves only overflow to go wrong, and that gives an infinity.
		number, _ = strconv.ParseFloat(parts[1], 64)
		unit = sizeUnits[strings.ToLower(parts[2])]
	}
	switch bytes := number * unit; {
	case unit == 0, unit == 1 && strings.Contains(v.text, "."):
		m.r.report(v.pos, "%s must be a size; write a number of bytes, or one like 64KB, 1MB or 2GB", key)
	case bytes < 1:
		m.r.report(v.pos, "%s must be at least 1 byte; raise it, or remove it", key)
	case bytes > maxLimit:
		m.r.report(v.pos, "%s is too large; write at most %dGB", key, maxLimit>>30)
	default:
		return int64(bytes)
	}
	return fallback
}

// words reads a list of names. ok is false after a problem, or if one may hide the list.
func (m *mapping) words(key, example string) (words []scalar, ok bool) {
	if f := m.field(key); f.Value != nil {
		return m.r.words(f, example)
	}
	return nil, m.lacks(key)
}

func (r *reader) words(f yamltree.Field, example string) (words []scalar, ok bool) {
	key := shorten(f.Key)
	if f.Value.Kind != yamltree.List {
		r.report(f.Pos, "%s must be a list, not %s; write it like [%s]", key, f.Value.Kind, example)
		return nil, false
	}
	seen := map[string]bool{}
	for _, item := range f.Value.Items {
		switch {
		case item.Text == "":
			r.report(item.Pos, "each item of %s must be a name; write it like [%s]", key, example)
		case seen[item.Text]:
			r.report(item.Pos, "%s has %q twice; keep one", key, shorten(item.Text))
		default:
			seen[item.Text] = true
			words = append(words, scalar{key: key, pos: item.Pos, text: item.Text, given: true, known: true})
		}
	}
	return words, len(words) == len(f.Value.Items)
}
