package schema

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// bounds spare the library a value that plainly passes, which costs it as much
// as the rest of a call. They never refuse one: that stays the library's word.
type bounds struct {
	least, most       int64
	shortest, longest int64
	words             map[string]bool // nil without enum
	pattern           *regexp.Regexp
}

// plainBounds returns nil unless the library has nothing else to check.
func (r *rule) plainBounds() *bounds {
	b := &bounds{least: math.MinInt64, most: math.MaxInt64, longest: math.MaxInt64}
	limits := map[string]*int64{"minimum": &b.least, "maximum": &b.most, "minLength": &b.shortest, "maxLength": &b.longest}
	for _, f := range r.keywords {
		var err error
		switch limit := limits[f.Key]; {
		case keywords[f.Key].role <= walked:
		case limit != nil:
			if *limit, err = strconv.ParseInt(f.Value.Text, 10, 64); err != nil {
				return nil
			}
		case f.Key == "enum":
			b.words = map[string]bool{}
			for _, item := range f.Value.Items {
				b.words[item.Text] = b.words[item.Text] || item.Kind == yamltree.String
			}
		case f.Key == "pattern":
			b.pattern = r.pattern
		default:
			return nil
		}
	}
	return b
}

func (b *bounds) surelyPass(value any) bool {
	if b == nil {
		return false
	}
	switch v := value.(type) {
	case json.Number:
		if !strings.ContainsAny(string(v), ".eE") {
			n, err := strconv.ParseInt(string(v), 10, 64)
			return err == nil && b.passInteger(n)
		}
		f, err := v.Float64()
		return err == nil && b.passFloat(f)
	case string:
		return b.passText(v)
	}
	return false
}

func (b *bounds) passInteger(n int64) bool { return b.words == nil && b.least <= n && n <= b.most }

// passFloat is strict, since a number just past a bound may have been rounded to it.
func (b *bounds) passFloat(f float64) bool {
	return b.words == nil && float64(b.least) < f && f < float64(b.most)
}

func (b *bounds) passText(text string) bool {
	size := int64(len(text)) // A character has one to four bytes.
	return (b.words == nil || b.words[text]) && b.shortest <= (size+3)/4 && size <= b.longest && (b.pattern == nil || b.pattern.MatchString(text))
}
