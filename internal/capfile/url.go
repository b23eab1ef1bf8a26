package capfile

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/tlsmode"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// urlModes maps each client's words for a TLS mode. Those that allow a
// fall-back to plaintext count as no mode.
var urlModes = map[string]tlsmode.Mode{
	"disable": tlsmode.Disable, "disabled": tlsmode.Disable, "false": tlsmode.Disable,
	"require": tlsmode.Require, "required": tlsmode.Require, "skip-verify": tlsmode.Require,
	"verify-ca": tlsmode.VerifyCA, "verify_ca": tlsmode.VerifyCA,
	"verify-full": tlsmode.VerifyFull, "verify_identity": tlsmode.VerifyFull, "true": tlsmode.VerifyFull,
	"prefer": "", "allow": "", "preferred": "",
}

// urlParameters maps each parameter to the key that it stands for.
var urlParameters = map[string]string{
	"sslmode": "mode", "ssl-mode": "mode", "tls": "mode",
	"sslrootcert": "ca_file", "sslcert": "cert_file", "sslkey": "key_file",
	"host": "host", "port": "port",
}

// foreignParameters are well known from other clients, and so safe to name. Any
// other name could be the end of a password that has an & in it.
var foreignParameters = []string{
	"application_name", "channel_binding", "charset", "collation", "connect_timeout", "database", "dbname",
	"encrypt", "loc", "multiStatements", "options", "parseTime", "password", "pgbouncer", "pool_max_conns",
	"schema", "search_path", "ssl", "statement_timeout", "target_session_attrs", "timeout", "timezone", "user",
}

// urlForm splits a URL into scheme, authority and the rest. net/url is no use
// here: its errors quote the URL, and it refuses a socket's path as the host.
var urlForm = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://([^/?#]*)(\S*)$`)

var errEscape = errors.New("url has a % that is not followed by two hex digits; write % itself as %25")

// readURL reports at most the first fault of the URL's structure, since after
// one, any part of it may be a piece of the password.
func (r *reader) readURL(v scalar, engine dialect.Traits, needsUser bool) address {
	if !v.known {
		return address{partial: true}
	}
	parts, query, err := splitURL(v.text, engine.Schemes)
	if err == nil && engine.Driver != "" && len(engine.Schemes) == 0 {
		err = fmt.Errorf("a %s source takes no url; give host and user", engine.Driver)
	}
	if err != nil {
		r.report(v.pos, "%v", err)
		return address{partial: true}
	}

	before := len(r.problems)
	number := 0
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		number++
		if err := addParameter(parts, pair, number); err != nil {
			r.report(v.pos, "%v", err)
		}
	}
	if parts["ca_file"] == "system" {
		// libpq's word for the system's roots, which implies verify-full.
		delete(parts, "ca_file")
		if mode := parts["mode"]; mode != "" && mode != string(tlsmode.VerifyFull) {
			r.report(v.pos, "the url's sslrootcert=system needs sslmode=verify-full; change the mode")
		}
		parts["mode"] = string(tlsmode.VerifyFull)
	}
	if len(r.problems) > before {
		return address{partial: true}
	}
	if parts["host"] == "" {
		r.report(v.pos, "url has no host; write it like scheme://user@host/name, or add ?host=/path/to/socket")
		return address{partial: true}
	}
	if needsUser && parts["user"] == "" {
		r.report(v.pos, "url has no user; write it like scheme://user@host/name")
		return address{partial: true}
	}

	part := func(key string) scalar {
		given := parts[key] != ""
		return scalar{key: "the url's " + key, pos: v.pos, text: parts[key], given: given, known: given}
	}
	a := address{
		host: part("host"), port: part("port"), name: part("name"), user: part("user"), password: part("password"),
		tls: map[string]scalar{},
	}
	for _, key := range tlsKeys.keys {
		a.tls[key] = part(key)
	}
	return a
}

// splitURL returns the decoded parts before the query, by the keys that they stand for.
func splitURL(text string, schemes []string) (parts map[string]string, query string, err error) {
	match := urlForm.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return nil, "", errors.New("url is not a URL; write it like scheme://user:password@host:port/name, with no spaces")
	}
	scheme, authority, rest := strings.ToLower(match[1]), match[2], match[3]
	if len(schemes) > 0 && !slices.Contains(schemes, scheme) {
		return nil, "", fmt.Errorf("the url's scheme does not fit the driver; start it with %s://", strings.Join(schemes, ":// or "))
	}
	if strings.ContainsAny(rest, "@#") {
		return nil, "", errors.New("url has an @ or # out of place; in a password, write / as %2F, ? as %3F, # as %23 and @ as %40")
	}

	parts = map[string]string{}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		parts["user"], parts["password"], _ = strings.Cut(authority[:at], ":")
		authority = authority[at+1:]
	}
	parts["host"] = authority
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		parts["host"], parts["port"] = authority[:colon], authority[colon+1:]
	}
	if strings.Contains(parts["host"], ":") && !strings.HasPrefix(parts["host"], "[") {
		return nil, "", errors.New("url must have one host and one port; put an IPv6 address in [brackets]")
	}
	rest, query, _ = strings.Cut(rest, "?")
	parts["name"] = strings.TrimPrefix(rest, "/")
	for key, escaped := range parts {
		if parts[key], err = url.PathUnescape(escaped); err != nil {
			return nil, "", errEscape
		}
	}
	return parts, query, nil
}

func addParameter(parts map[string]string, pair string, number int) error {
	name, escaped, _ := strings.Cut(pair, "=")
	key, ok := urlParameters[name]
	if !ok {
		if !slices.Contains(foreignParameters, name) {
			name = fmt.Sprintf("number %d", number)
		}
		return fmt.Errorf("the url's parameter %s is not supported; remove it "+
			"(url takes sslmode, ssl-mode, tls, sslrootcert, sslcert, sslkey, host and port)", name)
	}
	value, err := url.PathUnescape(escaped)
	if err != nil {
		return errEscape
	}
	if key == "mode" {
		mode, ok := urlModes[strings.ToLower(value)]
		if !ok {
			return fmt.Errorf("the url's %s is not a TLS mode; use %s", name, yamltree.OneOf(modeNames))
		}
		value = string(mode)
	}
	// A socket as a parameter overrides the host, as in postgres://app@localhost/crm?host=/run/postgresql.
	overrides := key == "host" && strings.HasPrefix(value, "/") && parts[key] == "localhost"
	switch {
	case value == "":
	case parts[key] != "" && parts[key] != value && !overrides:
		return fmt.Errorf("the url gives two values for its %s; remove one", key)
	default:
		parts[key] = value
	}
	return nil
}
