package postgres_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestEnvironmentChangesNothing(t *testing.T) {
	db := testdb.New(t, "postgres")
	session := testdb.Declare("session", `select current_user::text as login, current_database()::text as name, inet_client_addr() is null as socket,
		(select string_agg(name || '=' || setting, ' ' order by name) from pg_settings) as settings`, "", "")
	want := dialecttest.Summary(db.Load(t, session).Call(t.Context(), "session", nil))
	if want[0] != '{' {
		t.Fatal(want)
	}
	variables := map[string]string{
		"PGHOST": t.TempDir(), "PGOPTIONS": "-c search_path=nonsense", "PGTZ": "Asia/Tokyo", "PGCLIENTENCODING": "LATIN1", "PGDATESTYLE": "German",
	}
	for _, name := range []string{
		"PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGPASSFILE", "PGAPPNAME", "PGCONNECT_TIMEOUT", "PGSERVICE", "PGSERVICEFILE",
		"PGSSLMODE", "PGSSLKEY", "PGSSLCERT", "PGSSLCERTMODE", "PGSSLSNI", "PGSSLROOTCERT", "PGSSLPASSWORD", "PGSSLNEGOTIATION", "PGSSLCRL",
		"PGTARGETSESSIONATTRS", "PGMINPROTOCOLVERSION", "PGMAXPROTOCOLVERSION", "PGCHANNELBINDING", "PGREQUIREAUTH", "PGREQUIRESSL",
		"PGKRBSRVNAME", "PGGSSENCMODE", "PGLOADBALANCEHOSTS", "PGSSLMINPROTOCOLVERSION", "PGSSLMAXPROTOCOLVERSION",
	} {
		variables[name] = "nonsense"
	}
	for name, value := range variables {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			dialecttest.Expect(t, db.Load(t, session), "session", nil, want)
		})
	}
	t.Run("all", func(t *testing.T) {
		for name, value := range variables {
			t.Setenv(name, value)
		}
		dialecttest.Expect(t, db.Load(t, session), "session", nil, want)
	})
}

func TestEnvironmentGivesNoPassword(t *testing.T) {
	db := testdb.Of(newNotes(t, shared(t)))
	password := fmt.Sprint(db.Source["password"])
	delete(db.Source, "password")
	home := t.TempDir()
	file := filepath.Join(home, ".pgpass")
	if err := os.WriteFile(file, []byte("*:*:*:*:"+password+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"PGPASSWORD": password, "PGPASSFILE": file, "HOME": home} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			if reg, err := onprest.Load(db.Config(notes)); err == nil {
				t.Errorf("it logged in (Close: %v)", reg.Close())
			}
		})
	}
}
