package sqlcheck

// A Use is one occurrence of a parameter.
type Use struct {
	Name  int // index in Statement.Names
	Token int // index in Statement.Tokens
	Place Place
}

// Place says what surrounds a [Use], where that decides how it may be bound.
type Place uint8

// The places.
const (
	Plain    Place = iota // anywhere else
	InList                // exactly IN (:x), also after NOT
	NullTest              // :x IS [NOT] NULL, where :x is the whole operand
)

func (s *Statement) collectParams() {
	index := map[string]int{}
	for i, t := range s.Tokens {
		if t.Kind != Param {
			continue
		}
		n, seen := index[t.Name()]
		if !seen {
			n = len(s.Names)
			index[t.Name()] = n
			s.Names = append(s.Names, t.Name())
		}
		s.Uses = append(s.Uses, Use{Name: n, Token: i, Place: s.place(i)})
	}
}

func (s *Statement) place(i int) Place {
	switch {
	case s.At(i-2).Is("in") && s.At(i-1).Is("(") && s.At(i+1).Is(")"):
		return InList
	case s.At(i+1).Is("is") && s.At(s.skip(i+2, "not")).Is("null") &&
		s.At(i-1).IsAny("(", ",", "and", "or", "not", "when", "where", "having", "on", "select"):
		return NullTest
	default:
		return Plain
	}
}
