package schema

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

const whiteSpace = " \t\r\n"

// readObject reads a request's body.
func readObject(data []byte, b *budget) (any, error) {
	body := bytes.TrimLeft(bytes.TrimPrefix(data, []byte("\ufeff")), whiteSpace)
	if len(body) == 0 {
		return Object{}, nil
	}
	value, err := readJSON(body, b)
	if err == nil && body[0] != '{' {
		err = &SyntaxError{Problem: "is not a JSON object"}
	}
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		syntax.Offset += int64(len(data) - len(body))
	}
	return value, err
}

type jsonReader struct {
	budget
	buffer  bytes.Buffer
	decoder jsontext.Decoder
	// members and items gather those of the open objects and arrays, so that each is made once, at its size.
	members []Member
	items   []any
	// words holds short strings that were read lately. Keys and names come again and again.
	words [256]any
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

// mostKept bounds the members and items that a reader keeps room for.
const mostKept = 1024

// readJSON reads one value. It counts depth and items, and leaves bytes to the caller.
func readJSON(data []byte, b *budget) (any, error) {
	j := jsonReaders.Get().(*jsonReader)
	j.budget, j.buffer = *b, *bytes.NewBuffer(data)
	j.decoder.Reset(&j.buffer)
	value, err := j.value()
	if err == nil {
		if rest := bytes.TrimLeft(data[j.decoder.InputOffset():], whiteSpace); len(rest) > 0 {
			err = &SyntaxError{Problem: "has more data after its end", Offset: int64(len(data) - len(rest))}
		}
	}
	*b = j.budget
	j.buffer = bytes.Buffer{}
	j.decoder.Reset(&j.buffer)
	if len(j.members)+len(j.items) == 0 && max(cap(j.members), cap(j.items)) <= mostKept {
		jsonReaders.Put(j)
	}
	return value, err
}

func (j *jsonReader) token() (jsontext.Token, error) {
	token, err := j.decoder.ReadToken()
	if err == nil {
		return token, nil
	}
	failure := &SyntaxError{Problem: "is not valid JSON", Offset: j.decoder.InputOffset()}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		failure.Offset = syntax.ByteOffset
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		failure.Problem = "is not valid JSON: it ends too soon"
	} else if errors.Is(err, jsontext.ErrDuplicateName) {
		failure.Problem = "repeats a key"
	}
	return token, failure
}

func (j *jsonReader) value() (any, error) {
	token, err := j.token()
	if err != nil {
		return nil, err
	}
	return j.valueFrom(token)
}

func (j *jsonReader) valueFrom(token jsontext.Token) (any, error) {
	switch token.Kind() {
	case '{':
		return j.object()
	case '[':
		return j.array()
	case '"':
		return j.word(token), nil
	case '0':
		return j.number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

var wordSeed = maphash.MakeSeed()

// word returns the string that was read last, with no allocation if it was seen lately.
func (j *jsonReader) word(token jsontext.Token) any {
	const longest = 32
	text := token.String()
	if len(text) > longest {
		return strings.Clone(text)
	}
	kept := &j.words[maphash.String(wordSeed, text)%uint64(len(j.words))]
	if known, ok := (*kept).(string); !ok || known != text {
		*kept = strings.Clone(text) // The copy lets text stay on the stack.
	}
	return *kept
}

func (j *jsonReader) object() (any, error) {
	start := len(j.members)
	for ok := j.descend(); ok; ok = j.count(1) {
		token, err := j.token()
		if err != nil {
			return nil, err
		}
		if token.Kind() == '}' {
			j.ascend()
			return sorted(takeFrom(&j.members, start)), nil
		}
		name := j.word(token).(string)
		value, err := j.value()
		if err != nil {
			return nil, err
		}
		j.members = append(j.members, Member{name, value})
	}
	return nil, j.exceeded
}

func (j *jsonReader) array() (any, error) {
	start := len(j.items)
	for ok := j.descend(); ok; ok = j.count(1) {
		token, err := j.token()
		if err != nil {
			return nil, err
		}
		if token.Kind() == ']' {
			j.ascend()
			return takeFrom(&j.items, start), nil
		}
		item, err := j.valueFrom(token)
		if err != nil {
			return nil, err
		}
		j.items = append(j.items, item)
	}
	return nil, j.exceeded
}

// takeFrom moves the top of a stack into a slice of its own.
func takeFrom[T any](stack *[]T, start int) []T {
	top := (*stack)[start:]
	taken := make([]T, len(top))
	copy(taken, top)
	clear(top)
	*stack = (*stack)[:start]
	return taken
}
