package capfile

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/tlsmode"
)

// plaintextRefusals are how PostgreSQL, MySQL and PgBouncer turn away a connection without TLS.
var plaintextRefusals = []string{"no encryption", "SSL off", "insecure transport", "SSL required"}

// hangUps are how the drivers report a server that left, or that speaks another protocol.
var hangUps = []string{"invalid connection", "bad connection", "connection reset", "broken pipe", "EOF", "failed to receive message"}

// Explain returns the operator's message for a failed Open or Connect: the
// database's words, then the cause and mend where they are known. It is one
// line, and never holds the password.
func (s *Source) Explain(connectErr error) string {
	words := connectErr.Error()
	parts := []string{strings.Join(strings.Fields(s.redact(words)), " ")}

	advice := tlsmode.Explain(connectErr)
	switch {
	case advice != "" && s.tlsMode != tlsmode.Disable:
		parts = append(parts, advice)
		if s.tlsByDefault && errors.Is(connectErr, dialect.ErrNoTLS) {
			parts = append(parts, "with no tls.mode, a host that is not loopback gets verify-full")
		} else if s.tlsByDefault {
			parts = append(parts, "with no tls.mode, a host that is not loopback gets verify-full: "+
				"to encrypt without checking who the server is, add tls: {mode: require}")
		}
	case s.tlsMode == tlsmode.Disable &&
		slices.ContainsFunc(plaintextRefusals, func(sign string) bool { return strings.Contains(words, sign) }):
		parts = append(parts, "this connection has no TLS; if the server demands it, add tls: {mode: verify-full}")
	case !errors.Is(connectErr, dialect.ErrLogin):
		if slices.ContainsFunc(hangUps, func(sign string) bool { return strings.Contains(words, sign) }) {
			parts = append(parts, "check that the port is a "+s.Driver+" server's"+s.certificateAdvice())
		}
	case s.passwordEndsWithLine:
		parts = append(parts, "the password file ends in a newline, which counts as part of the password; "+
			"write the file without one, with printf in place of echo")
	case s.Connect.Password == "":
		parts = append(parts, "the source has no password; if the user needs one, add password_file")
	case s.tlsMode == tlsmode.Disable: // MySQL words a missing TLS as it does a wrong password.
		parts = append(parts, "check the user and the password, and if the server demands TLS of this user, add tls.mode")
	default:
		parts = append(parts, "check the user and the password"+s.certificateAdvice())
	}
	return printable(strings.Join(parts, "; "))
}

// certificateAdvice is needed because a server that refuses a client's
// certificate under TLS 1.3 may just hang up, or call it a wrong login.
func (s *Source) certificateAdvice() string {
	if s.Connect.TLS == nil {
		return ""
	}
	return ", and if the server wants a client certificate, that tls.cert_file is one that it trusts and has not expired"
}

// redact removes the password in each form that a driver might print it in.
func (s *Source) redact(text string) string {
	var pairs []string
	for _, password := range []string{s.Connect.Password, strings.TrimSpace(s.Connect.Password)} {
		if password == "" {
			continue
		}
		quoted := strconv.Quote(password)
		for _, form := range []string{
			quoted[1 : len(quoted)-1],
			url.QueryEscape(password),
			url.PathEscape(password),
			strings.TrimPrefix(url.UserPassword("", password).String(), ":"),
			password,
		} {
			pairs = append(pairs, form, "***")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
