package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxAliased bounds the values that aliases may add to a file, so that a
	// walk of the tree stays cheap. A scalar counts again for each scalarUnit bytes.
	maxAliased = 500_000
	scalarUnit = 64
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// Parse reads one YAML document, and resolves its anchors and merge keys. An
// empty file is a Null node. The node is nil only if the YAML cannot be parsed,
// or its aliases stand for more than 500,000 values.
func Parse(data []byte) (*Node, []Problem) {
	docs, err := decode(data)
	if err != nil {
		return nil, []Problem{explainSyntax(data, err)}
	}
	if len(docs) == 0 {
		return &Node{Pos: Pos{1, 1}}, nil
	}
	b := builder{source: newSource(data), anchors: map[*yaml.Node]anchored{}}
	root := b.node(docs[0].Content[0])
	if b.aliased > maxAliased {
		return nil, b.problems
	}
	if len(docs) > 1 {
		b.report(docs[1], "a second YAML document starts here; remove the --- and keep everything in one")
	}
	return root, b.problems
}

// decode returns the first two documents.
func decode(data []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(data)); len(docs) < 2; {
		doc := new(yaml.Node)
		if err := dec.Decode(doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

type anchored struct {
	node *Node
	size int
}

type builder struct {
	source   *source
	anchors  map[*yaml.Node]anchored // only those that are complete
	size     int                     // values so far, with aliases expanded
	aliased  int                     // the part of size that aliases stand for
	problems []Problem
}

func posOf(y *yaml.Node) Pos { return Pos{y.Line, y.Column} }

func (b *builder) report(y *yaml.Node, format string, args ...any) {
	b.problems = append(b.problems, Problem{posOf(y), fmt.Sprintf(format, args...)})
}

func (b *builder) node(y *yaml.Node) *Node {
	if y.Kind == yaml.AliasNode {
		return b.alias(y)
	}
	before := b.size
	b.size += 1 + len(y.Value)/scalarUnit
	n := &Node{Pos: posOf(y)}
	switch y.Kind {
	case yaml.SequenceNode:
		n.Kind = List
		for _, item := range y.Content {
			n.Items = append(n.Items, b.node(item))
		}
	case yaml.MappingNode:
		n.Kind, n.Fields = Map, b.fields(y)
	default:
		b.scalar(y, n)
	}
	if y.Style&yaml.TaggedStyle != 0 && !tagFits(y.Tag, n.Kind) {
		b.report(y, "a value that starts with ! is a YAML tag, and this one is not supported here; put the value in quotes, or remove the tag")
	}
	if y.Anchor != "" {
		b.anchors[y] = anchored{n, b.size - before}
	}
	return n
}

func tagFits(tag string, k Kind) bool {
	return tag == [...]string{"!!null", "!!bool", "!!int", "!!str", "!!seq", "!!map"}[k] || k == Number && tag == "!!float"
}

func (b *builder) alias(y *yaml.Node) *Node {
	target, complete := b.anchors[y.Alias]
	switch {
	case b.aliased > maxAliased:
	case !complete:
		b.report(y, "this alias stands inside the value that it names, so it has no end; remove it")
	default:
		b.size += target.size
		if b.aliased += target.size; b.aliased <= maxAliased {
			return target.node
		}
		b.report(y, "the aliases up to here stand for more than %d values; use fewer aliases within aliases", maxAliased)
	}
	return &Node{Pos: posOf(y)}
}

func (b *builder) scalar(y *yaml.Node, n *Node) {
	n.Kind, n.Text, n.style, n.source = String, y.Value, y.Style&^yaml.TaggedStyle, b.source
	if n.style != 0 {
		return
	}
	n.CutByComment = isTight(y.LineComment)
	if y.Style&yaml.TaggedStyle != 0 && y.Tag == "!!str" {
		return
	}
	switch y.Value {
	case "", "~", "null", "Null", "NULL":
		n.Kind = Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		n.Kind = Bool
	default:
		if y.Value[0] <= '9' && jsonNumber.MatchString(y.Value) {
			n.Kind = Number
		}
	}
	if y.Anchor != "" && y.Value == "" {
		b.report(y, "a value that starts with & is a YAML anchor, and this one names nothing; put the value in quotes")
	}
}

// isTight reports whether there is a comment, with no space after its #.
func isTight(comment string) bool {
	text, found := strings.CutPrefix(comment, "#")
	return found && strings.TrimLeft(text, " \t") == text
}

// fields puts merged entries where their << stands. A map's own keys win over
// merged ones, and an earlier merge over a later one.
func (b *builder) fields(y *yaml.Node) []Field {
	fields := make([]Field, 0, len(y.Content)/2)
	own := map[string]Pos{}
	var merged []Field
	mergeAt := 0
	for i := 0; i+1 < len(y.Content); i += 2 {
		k, v := y.Content[i], y.Content[i+1]
		key, value := b.node(k), b.node(v)
		if key.Kind == List || key.Kind == Map {
			b.report(k, "a key must be a plain name, not %s; if this is a value that starts with { or [, put it in quotes", key.Kind)
			continue
		}
		if first, repeated := own[key.Text]; repeated {
			b.report(k, "the key %q is repeated, after line %d; keep one", key.Text, first.Line)
			continue
		}
		own[key.Text] = posOf(k)
		if v.Kind == yaml.ScalarNode && value.Kind == Null && isTight(k.LineComment) {
			value.CutByComment = true // With nothing before it, the comment goes to the key.
		}
		if k.Tag != "!!merge" {
			fields = append(fields, Field{key.Text, posOf(k), value})
			continue
		}
		merged, mergeAt = b.merged(v, value), len(fields) // A second << would be a repeated key.
	}
	var inherited []Field
	for _, f := range merged {
		if _, taken := own[f.Key]; !taken {
			own[f.Key], inherited = f.Pos, append(inherited, f)
		}
	}
	return slices.Insert(fields, mergeAt, inherited...)
}

func (b *builder) merged(y *yaml.Node, value *Node) []Field {
	maps := []*Node{value}
	if value.Kind == List {
		maps = value.Items
	}
	var fields []Field
	for _, m := range maps {
		if m.Kind != Map && b.aliased <= maxAliased {
			b.report(y, "<< merges maps, not %s; give it an alias of a map, or a list of those", m.Kind)
		}
		fields = append(fields, m.Fields...)
	}
	return fields
}
