package capfile

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/onprest-go/onprest/internal/yamltree"
)

// reader is the state of one Read.
type reader struct {
	Options
	file     File
	problems []Problem
	// subject is what the problems being reported are about.
	subject string

	sources     map[string]declaredSource
	sourceNames []string
	// sourcesInDoubt is set if a reported problem may hide a source.
	sourcesInDoubt bool
	defaults       Policy
}

func (r *reader) readRoot(root *yamltree.Node) {
	if root.Kind == yamltree.Null {
		r.report(Pos{Line: 1, Column: 1}, "the file is empty; add sources and capabilities")
		return
	}
	top := r.open(nil, topKeys, root.Pos, root)
	if v := top.scalar("schema_version"); v.known && v.text != "1" {
		r.report(v.pos, "this release reads only schema_version 1; write 1, or upgrade onprest")
	}
	service := top.child("service", serviceKeys)
	r.file.Service = Service{
		Title:       service.prose("title"),
		Version:     service.prose("version"),
		Description: service.prose("description"),
	}
	r.readDefaults(top)
	r.readSources(top)
	r.readCapabilities(top)
	r.readToolPacks(top)
}

func (r *reader) report(pos Pos, format string, args ...any) {
	r.problems = append(r.problems, Problem{
		Pos:     pos,
		Subject: printable(r.subject),
		Message: printable(fmt.Sprintf(format, args...)),
	})
}

// adopt reports another package's problems.
func (r *reader) adopt(prefix string, problems []yamltree.Problem) {
	for _, p := range problems {
		r.report(p.Pos, "%s%s", prefix, p.Message)
	}
}

// printable escapes whatever could forge a line or steer a terminal.
func printable(s string) string {
	var b strings.Builder
	for _, c := range s {
		if strconv.IsPrint(c) {
			b.WriteRune(c)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return b.String()
}

// shorten keeps a runaway name from swamping a message.
func shorten(s string) string {
	end := 80
	if len(s) <= end {
		return s
	}
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + "..."
}
