package capfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onprest-go/onprest/internal/secret"
	"github.com/onprest-go/onprest/internal/tlsmode"
	"github.com/onprest-go/onprest/internal/yamltree"
)

var modeNames = []string{
	string(tlsmode.Disable), string(tlsmode.Require), string(tlsmode.VerifyCA), string(tlsmode.VerifyFull),
}

// modesUsing lists, for each key, the modes in which it has an effect.
var modesUsing = map[string][]string{
	"ca_file":     {string(tlsmode.VerifyCA), string(tlsmode.VerifyFull)},
	"server_name": {string(tlsmode.VerifyFull)},
	"cert_file":   modeNames[1:],
	"key_file":    modeNames[1:],
}

func (r *reader) readTLS(m *mapping, a address, s *Source) {
	set := map[string]scalar{}
	// first is the first setting that asks for TLS.
	var first scalar
	for _, key := range tlsKeys.keys {
		v, inURL := m.scalar(key), a.tls[key]
		switch {
		case !v.given && inURL.given:
			v = inURL
		case v.known && inURL.given && v.text != inURL.text:
			r.report(v.pos, "the url gives another %s than the tls block does; remove one", key)
			v.known = false
		}
		set[key] = v
		if v.given && !first.given && (key != "mode" || v.known && v.text != string(tlsmode.Disable)) {
			first = v
		}
	}

	mode := set["mode"]
	switch {
	case mode.known && !slices.Contains(modeNames, mode.text):
		r.report(mode.pos, "unknown tls mode; use %s (none falls back to plaintext)", yamltree.OneOf(modeNames))
		return
	case strings.HasPrefix(a.host.text, "/") && first.given:
		r.report(first.pos, "a Unix socket has no TLS, so %s would be ignored; remove the TLS settings", first.key)
		return
	case mode.given:
		s.tlsMode = tlsmode.Mode(mode.text)
	case first.given:
		s.tlsMode = tlsmode.VerifyFull
	default:
		s.tlsMode, s.tlsByDefault = tlsmode.Default(a.host.text), true
	}

	if mode.known && !r.checkModeUses(mode, set) {
		return
	}
	settings := tlsmode.Settings{Mode: s.tlsMode, ServerName: cmp.Or(set["server_name"].text, a.host.text)}
	if bundle, ok := r.load(set["ca_file"], readRegular); ok {
		var err error
		if settings.Roots, err = tlsmode.Roots(bundle); err != nil {
			r.report(set["ca_file"].pos, "%s: %v", set["ca_file"].key, err)
		}
	}

	cert, key := set["cert_file"], set["key_file"]
	switch {
	case a.partial:
		// The URL may name the other half.
	case cert.given && !key.given && m.lacks("key_file"):
		r.report(cert.pos, "cert_file needs its private key; add key_file")
	case key.given && !cert.given && m.lacks("cert_file"):
		r.report(key.pos, "key_file needs its certificate; add cert_file")
	}
	certPEM, certOK := r.load(cert, readRegular)
	keyPEM, keyOK := r.load(key, secret.ReadPrivate)
	if certOK && keyOK {
		var err error
		if settings.Client, err = tlsmode.Client(certPEM, keyPEM); err != nil {
			r.report(cert.pos, "cert_file and key_file: %v", err)
		}
	}
	s.Connect.TLS = settings.Config()
}

func (r *reader) checkModeUses(mode scalar, set map[string]scalar) (ok bool) {
	ok = true
	for _, key := range tlsKeys.keys[1:] {
		if v := set[key]; v.given && !slices.Contains(modesUsing[key], mode.text) {
			r.report(v.pos, "tls mode %s would ignore %s; set the mode to %s, or remove it", mode.text, v.key, yamltree.OneOf(modesUsing[key]))
			ok = false
		}
	}
	return ok
}
