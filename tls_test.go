package onprest_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testcert"
	"github.com/onprest-go/onprest/internal/testdb"
	"github.com/onprest-go/onprest/internal/testserver"
)

// tlsSQL is what the TLS tests ask of an engine.
type tlsSQL struct {
	sleep, running    string
	certFile, keyFile string
	demandClientCert  string
}

func tlsSQLOf(engine testserver.Engine) tlsSQL {
	if engine == testserver.Postgres {
		return tlsSQL{
			sleep:    "select 1 as n from pg_sleep(100)",
			running:  "select count(*) from pg_stat_activity where usename = '{{user}}' and wait_event = 'PgSleep'",
			certFile: "show ssl_cert_file", keyFile: "show ssl_key_file",
			demandClientCert: "create role certified role %s",
		}
	}
	return tlsSQL{
		// Unlike SLEEP, this does not look whether its client has gone.
		sleep:    "select benchmark(100000000000, sha2('x', 256)) as n",
		running:  "select count(*) from information_schema.processlist where user = '{{user}}' and command = 'Execute'",
		certFile: "select @@ssl_cert", keyFile: "select @@ssl_key",
		demandClientCert: "alter user %s require x509",
	}
}

// loopbackAlias returns a name other than localhost that the hosts file gives to 127.0.0.1 alone.
func loopbackAlias() string {
	hosts, _ := os.ReadFile("/etc/hosts") // Without one there is no such name.
	usable := map[string]bool{"localhost": false}
	for line := range strings.Lines(strings.ToLower(string(hosts))) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		for i := 1; i < len(fields); i++ {
			soFar, seen := usable[fields[i]]
			usable[fields[i]] = (soFar || !seen) && fields[0] == "127.0.0.1"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(usable)) {
		if usable[name] {
			return name
		}
	}
	return ""
}

type tlsCase struct {
	name string
	tls  dialecttest.Keys
	// query, if set, makes the source a URL.
	query string
	// remote reaches the server by a name that does not count as loopback.
	remote    bool
	plaintext bool
	// refused is what the load error says, or "" if the source works.
	refused string
}

// run watches the wire, where the user's name shows exactly if a login went out unencrypted.
func (c tlsCase) run(t *testing.T, d *testserver.Database) {
	t.Run(c.name, func(t *testing.T) {
		db, proxy := testdb.BehindProxy(t, testdb.Of(d))
		if c.remote {
			if db.Source["host"] = loopbackAlias(); db.Source["host"] == "" {
				t.Skip("the hosts file has no other name for 127.0.0.1")
			}
		}
		if c.query != "" {
			db = withOnly(db, dialecttest.Keys{"url": fmt.Sprintf("%s://%s:%s@%s:%d/%s?%s",
				db.Source["driver"], d.User, d.Password, db.Source["host"], proxy.Port(), d.Name, c.query)})
		}
		if c.tls != nil {
			db.Source["tls"] = c.tls
		}
		proxy.Record()
		if c.refused == "" {
			dialecttest.Expect(t, db.Load(t, selectOne), "one", nil, oneRow)
		} else {
			err := loadFailure(t, db.Config(selectOne))
			if !strings.Contains(err.Error(), c.refused) {
				t.Errorf("got %v\nwant %q", err, c.refused)
			}
			checkHides(t, err, d.Password)
			if n := encryptedRecords(proxy.Sent()); n > 1 { // The one is the client's alert.
				t.Errorf("the client sent %d encrypted records to a server that it does not trust", n)
			}
		}
		if sent := proxy.Sent(); bytes.Contains(sent, []byte(d.User)) != c.plaintext || bytes.Contains(sent, []byte(d.Password)) {
			t.Errorf("want a login in plaintext: %t; the client sent %.400q", c.plaintext, sent)
		}
	})
}

// encryptedRecords counts the records of application data that follow a connection's ClientHello.
func encryptedRecords(sent []byte) (n int) {
	const handshake, applicationData, header = 22, 23, 5
	start := bytes.Index(sent, []byte{handshake, tls.VersionTLS10 >> 8, tls.VersionTLS10 & 0xff})
	for i := start; start >= 0 && i+header <= len(sent); i += header + int(sent[i+3])<<8 + int(sent[i+4]) {
		if sent[i] == applicationData {
			n++
		}
	}
	return n
}

func TestServerWithoutTLS(t *testing.T) {
	onEachServer(t, func(t *testing.T, d *testserver.Database) {
		if d.Server.Socket == "" {
			t.Skip("an existing server may offer TLS")
		}
		const noTLS = "does not offer TLS"
		for _, c := range []tlsCase{
			{name: "require", tls: dialecttest.Keys{"mode": "require"}, refused: noTLS},
			{name: "verify-ca", tls: dialecttest.Keys{"mode": "verify-ca"}, refused: noTLS},
			{name: "verify-full", tls: dialecttest.Keys{"mode": "verify-full"}, refused: noTLS},
			{name: "default", remote: true, refused: "tls: {mode: disable}"},
			{name: "prefer", remote: true, query: "sslmode=prefer", refused: noTLS},
			{name: "allow", remote: true, query: "sslmode=allow", refused: noTLS},
			{name: "preferred", remote: true, query: "tls=preferred", refused: noTLS},
			{name: "disable", remote: true, tls: dialecttest.Keys{"mode": "disable"}, plaintext: true},
		} {
			c.run(t, d)
		}
	})
}

func TestTLS(t *testing.T) {
	ca, stranger := testcert.NewCA(t), testcert.NewCA(t)
	names := []string{"db.test", "127.0.0.1"}
	pair := ca.Intermediate(t).Issue(t, testcert.Spec{Names: names})
	for _, engine := range serverEngines {
		t.Run(engine, func(t *testing.T) {
			server := testserver.Start(t, testserver.Engine(engine), testserver.Options{
				TLS: &testserver.TLSFiles{CAFile: ca.CertFile, CertFile: pair.CertFile, KeyFile: pair.KeyFile},
				HBA: "hostssl all +certified 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\nhost all all 127.0.0.1/32 scram-sha-256",
			})
			t.Run("modes", func(t *testing.T) { testTLSModes(t, server.NewDatabase(t), ca, stranger) })
			t.Run("client certificates", func(t *testing.T) { testClientCertificates(t, server.NewDatabase(t), ca, stranger) })
			t.Run("work stops", func(t *testing.T) { testWorkStopsOverTLS(t, server.NewDatabase(t), ca) })
			t.Run("expired", func(t *testing.T) {
				testExpiredCertificate(t, server.NewDatabase(t), ca, ca.Issue(t, testcert.Spec{Names: names, Expired: true}))
			})
		})
	}
}

func testTLSModes(t *testing.T, d *testserver.Database, ca, stranger *testcert.CA) {
	type keys = dialecttest.Keys
	for _, c := range []tlsCase{
		{name: "default on loopback", plaintext: true},
		{name: "default elsewhere", remote: true, refused: "unknown CA; set tls.ca_file"},
		{name: "disable", tls: keys{"mode": "disable"}, plaintext: true},
		{name: "require", tls: keys{"mode": "require"}},
		{name: "verify-ca", tls: keys{"mode": "verify-ca", "ca_file": ca.CertFile}},
		{name: "verify-ca ignores the name", remote: true, tls: keys{"mode": "verify-ca", "ca_file": ca.CertFile}},
		{name: "verify-ca with another CA", tls: keys{"mode": "verify-ca", "ca_file": stranger.CertFile}, refused: "unknown CA"},
		{name: "verify-full", tls: keys{"mode": "verify-full", "ca_file": ca.CertFile}},
		{name: "verify-full with another CA", tls: keys{"mode": "verify-full", "ca_file": stranger.CertFile}, refused: "unknown CA"},
		{name: "verify-full with the system's roots", tls: keys{"mode": "verify-full"}, refused: "unknown CA"},
		{name: "server_name", remote: true, tls: keys{"ca_file": ca.CertFile, "server_name": "db.test"}},
		{name: "wrong server_name", tls: keys{"ca_file": ca.CertFile, "server_name": "other.test"}, refused: "is for db.test, 127.0.0.1, not for other.test"},
		{name: "wrong host", remote: true, tls: keys{"ca_file": ca.CertFile}, refused: "set tls.server_name"},
		{name: "url", query: "sslmode=verify-full&sslrootcert=" + url.PathEscape(ca.CertFile)},
		{name: "url that prefers", remote: true, query: "sslmode=prefer", refused: "unknown CA"},
	} {
		c.run(t, d)
	}
}

func testClientCertificates(t *testing.T, d *testserver.Database, ca, stranger *testcert.CA) {
	if _, err := d.Admin.Exec(fmt.Sprintf(tlsSQLOf(d.Server.Engine).demandClientCert, d.User)); err != nil {
		t.Fatal(err)
	}
	source := func(issuer *testcert.CA, expired bool) *dialecttest.Database {
		keys := dialecttest.Keys{"ca_file": ca.CertFile}
		if issuer != nil {
			client := issuer.Issue(t, testcert.Spec{Names: []string{d.User}, Client: true, Expired: expired})
			keys["cert_file"], keys["key_file"] = client.CertFile, client.KeyFile
		}
		return testdb.Of(d).With(dialecttest.Keys{"tls": keys})
	}
	dialecttest.Expect(t, source(ca, false).Load(t, selectOne), "one", nil, oneRow)
	for name, db := range map[string]*dialecttest.Database{"none": source(nil, false), "another CA": source(stranger, false), "expired": source(ca, true)} {
		t.Run(name, func(t *testing.T) {
			if err := loadFailure(t, db.Config(selectOne)); !strings.Contains(err.Error(), "tls.cert_file") {
				t.Errorf("got %v\nwant a message that points to tls.cert_file", err)
			}
		})
	}
}

func testWorkStopsOverTLS(t *testing.T, d *testserver.Database, ca *testcert.CA) {
	sql := tlsSQLOf(d.Server.Engine)
	db, proxy := testdb.BehindProxy(t, testdb.Of(d))
	db.Source["tls"] = dialecttest.Keys{"ca_file": ca.CertFile}
	proxy.Record()
	reg := db.Load(t, selectOne+testdb.Declare("hasty", sql.sleep, "", "timeout: 300ms")+testdb.Declare("patient", sql.sleep, "", "timeout: 60s"))
	if _, err := reg.Call(t.Context(), "hasty", nil); failure(t, err).Code != onprest.CodeExecutionTimeout {
		t.Errorf("got %v, want a timeout", err)
	}
	db.Await(t, sql.running, "0")

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan string, 1)
	go func() { done <- dialecttest.Summary(reg.Call(ctx, "patient", nil)) }()
	db.Await(t, sql.running, "1")
	cancel()
	if got := <-done; got != "CANCELED no_change" {
		t.Errorf("got %s, want CANCELED no_change", got)
	}
	db.Await(t, sql.running, "0")
	dialecttest.Expect(t, reg, "one", nil, oneRow)

	const cancelRequest = "\x04\xd2\x16\x2e" // PostgreSQL's, which the session's secret key follows
	if sent := string(proxy.Sent()); strings.Contains(sent, d.User) || strings.Contains(sent, cancelRequest) {
		t.Error("the connection that stopped the statement was not encrypted")
	}
}

func testExpiredCertificate(t *testing.T, d *testserver.Database, ca *testcert.CA, expired testcert.Pair) {
	sql, db := tlsSQLOf(d.Server.Engine), testdb.Of(d)
	for query, file := range map[string]string{sql.certFile: expired.CertFile, sql.keyFile: expired.KeyFile} {
		pem, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		writePrivate(t, db.Value(t, query), string(pem))
	}
	if err := d.Server.Restart(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []tlsCase{
		{name: "verify-full", tls: dialecttest.Keys{"mode": "verify-full", "ca_file": ca.CertFile}, refused: "certificate expired at"},
		{name: "verify-ca", tls: dialecttest.Keys{"mode": "verify-ca", "ca_file": ca.CertFile}, refused: "certificate expired at"},
		{name: "require", tls: dialecttest.Keys{"mode": "require"}},
	} {
		c.run(t, d)
	}
}
