package schema

import (
	"encoding/json"
	"strings"
)

// typeSet is a set of JSON types. A number is an integer or a fraction.
type typeSet uint8

const (
	typeString typeSet = 1 << iota
	typeInteger
	typeFraction
	typeBoolean
	typeArray
	typeObject
	typeNull

	typeNumber = typeInteger | typeFraction
	typeAny    = typeNull<<1 - 1
)

var jsonTypes = []struct {
	name, phrase string
	set          typeSet
}{
	{"string", "a string", typeString},
	{"number", "a number", typeNumber},
	{"integer", "an integer", typeInteger},
	{"boolean", "a boolean", typeBoolean},
	{"array", "an array", typeArray},
	{"object", "an object", typeObject},
	{"null", "null", typeNull},
}

func typeNamed(name string) typeSet {
	for _, t := range jsonTypes {
		if t.name == name {
			return t.set
		}
	}
	return 0
}

func (s typeSet) words() (names, phrases []string) {
	for _, t := range jsonTypes {
		if s&t.set == t.set {
			names, phrases = append(names, t.name), append(phrases, t.phrase)
			s &^= t.set
		}
	}
	return names, phrases
}

func (s typeSet) names() []string {
	names, _ := s.words()
	return names
}

func (s typeSet) String() string {
	_, phrases := s.words()
	return strings.Join(phrases, " or ")
}

func typeOf(value any) typeSet {
	switch v := value.(type) {
	case string:
		return typeString
	case json.Number:
		if _, _, whole := wholeDigits(string(v)); whole {
			return typeInteger
		}
		return typeFraction
	case bool:
		return typeBoolean
	case []any:
		return typeArray
	case Object:
		return typeObject
	default:
		return typeNull
	}
}
