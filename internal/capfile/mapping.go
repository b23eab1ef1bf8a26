package capfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// mapping is one YAML mapping whose keys have been checked against its section.
// One that is absent or malformed reads as empty.
type mapping struct {
	r       *reader
	parent  *mapping
	section *section
	homes   []home
	// pos is that of the key that holds the mapping, or the parent's if it is absent.
	pos    Pos
	fields []yamltree.Field
	// refused holds the keys that were reported as unknown.
	refused []string
	// obscured is set if a reported problem may hide any of the keys.
	obscured bool
}

// plainWord matches what is safe to quote from under sources. YAML makes a key
// of "password:abc", and of the end of a password with a comma in it.
var plainWord = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)

const longestWord = 32

func (r *reader) open(parent *mapping, s *section, pos Pos, node *yamltree.Node) *mapping {
	m := &mapping{r: r, parent: parent, section: s, pos: pos, homes: topHomes}
	switch {
	case s.underSources:
		m.homes = sourceHomes
	case s == capabilityKeys:
		m.homes = capabilityHomes
	case s == packKeys:
		m.homes = packHomes
	case parent != nil:
		m.homes = parent.homes
	}
	if node == nil || node.Kind == yamltree.Null {
		return m
	}
	if node.Kind != yamltree.Map {
		r.report(node.Pos, "%s must be a mapping, not %s; give it keys such as %s", s.name, node.Kind, s.keys[0])
		m.obscured = true
		return m
	}
	m.fields = make([]yamltree.Field, 0, len(node.Fields))
	for _, f := range node.Fields {
		switch {
		case slices.Contains(s.keys, f.Key):
			m.fields = append(m.fields, f)
		case s == topKeys && strings.HasPrefix(f.Key, "x-"):
			// A place for anchors.
		default:
			m.refuse(f)
		}
	}
	return m
}

func (m *mapping) refuse(f yamltree.Field) {
	s, key := m.section, f.Key
	m.refused = append(m.refused, key)
	if meant, ok := s.aliases[key]; ok {
		m.r.report(f.Pos, "unknown key %q in %s; did you mean %q?", key, s.name, meant)
		return
	}
	if mend := m.mendFor(key); mend != "" {
		m.r.report(f.Pos, "%s does not belong in %s; %s", key, s.name, mend)
		return
	}
	if s.underSources && (f.Value.Kind == yamltree.Null || len(key) > longestWord || !plainWord.MatchString(key)) {
		m.r.report(f.Pos, "unknown key in %s; put a space after each key's colon, and quotes around a value with a comma", s.name)
		m.obscured = true
		return
	}
	mend := yamltree.Suggest(key, s.keys)
	switch {
	case mend != "":
	case s == sourcesKeys:
		mend = "; if it is a source, move it under sources.databases"
		m.obscured = true
	case s == itemsKeys:
		mend = "; if it is a column, move it under output.items.properties"
		m.obscured = true
	case s == exampleKeys:
		mend = "; if it is a parameter, move it under params"
		m.obscured = true
	default:
		mend = "; use " + yamltree.OneOf(s.keys)
	}
	m.r.report(f.Pos, "unknown key %q in %s%s", shorten(key), s.name, mend)
}

// mendFor says where a key belongs, if it is a key of some other section.
func (m *mapping) mendFor(key string) string {
	if mend, ok := m.section.mends[key]; ok {
		return mend
	}
	for _, h := range m.homes {
		if slices.Contains(h.section.keys, key) {
			return h.mend
		}
	}
	return ""
}

// field returns one whose Value is nil for a key that is absent.
func (m *mapping) field(key string) yamltree.Field {
	for _, f := range m.fields {
		if f.Key == key {
			return f
		}
	}
	return yamltree.Field{}
}

func (m *mapping) has(key string) bool { return m.node(key) != nil }

// node returns nil for a key that is absent.
func (m *mapping) node(key string) *yamltree.Node { return m.field(key).Value }

// lacks reports that a key is absent, and that no reported problem, such as a
// misspelled or misplaced key, accounts for that.
func (m *mapping) lacks(key string) bool { return !m.has(key) && !m.inDoubt(key) }

func (m *mapping) inDoubt(key string) bool {
	if m.has(key) {
		return false
	}
	if m.obscured {
		return true
	}
	for _, stray := range m.refused {
		if m.section.aliases[stray] == key || yamltree.Suggest(stray, []string{key}) != "" {
			return true
		}
	}
	if m.parent != nil && slices.Contains(m.parent.refused, key) {
		return true
	}
	// Too deep an indent puts a key into the mapping before it.
	for _, f := range m.fields {
		if f.Value.Get(key) != nil && f.Key != "properties" && f.Key != "order_by" && m.section != topKeys {
			return true
		}
	}
	return false
}

func (m *mapping) child(key string, s *section) *mapping {
	if f := m.field(key); f.Value != nil {
		return m.r.open(m, s, f.Pos, f.Value)
	}
	child := m.r.open(m, s, m.pos, nil)
	child.obscured = m.inDoubt(key)
	return child
}

// entries returns the fields of a mapping whose keys are the user's own names.
func (m *mapping) entries(key, entry string) (fields []yamltree.Field, ok bool) {
	node := m.node(key)
	if node == nil {
		return nil, m.lacks(key)
	}
	if node.Kind != yamltree.Map && node.Kind != yamltree.Null {
		m.r.report(node.Pos, "%s must be a mapping, not %s; write each %s under its name", key, node.Kind, entry)
		return nil, false
	}
	return node.Fields, true
}

// forbid reports a key that is present, and forgets it.
func (m *mapping) forbid(key, format string, args ...any) {
	if f := m.field(key); f.Value != nil {
		m.r.report(f.Pos, format, args...)
		m.fields = slices.DeleteFunc(m.fields, func(f yamltree.Field) bool { return f.Key == key })
	}
}
