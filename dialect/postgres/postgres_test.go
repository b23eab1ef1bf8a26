package postgres_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/onprest-go/onprest/dialect/dialecttest"
	"github.com/onprest-go/onprest/internal/testdb"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("Tokyo", 9*60*60) // The host's zone must change no result.
	testdb.Main(m)
}

func TestConformance(t *testing.T) { testdb.Conform(t, "postgres") }

// Any query before it, even one that is only parsed, would keep BEGIN from setting the level.
func TestATransactionThatIsAConnectionsFirstUseGetsItsIsolation(t *testing.T) {
	db := testdb.New(t, "postgres")
	reg := db.Load(t, testdb.Declare("level", "select current_setting('transaction_isolation') as level", "", ""))
	var hold func(options []sql.TxOptions) error
	hold = func(options []sql.TxOptions) error { // While one is open, the next needs a new connection.
		if len(options) == 0 {
			return nil
		}
		return reg.Transact(t.Context(), "primary", &options[0], func(ctx context.Context) error {
			want := `{"rows":[{"level":"` + strings.ToLower(options[0].Isolation.String()) + `"}],"count":1}`
			if got := dialecttest.Summary(reg.Call(ctx, "level", nil)); got != want {
				t.Errorf("%+v gave %s", options[0], got)
			}
			return hold(options[1:])
		})
	}
	if err := hold([]sql.TxOptions{
		{Isolation: sql.LevelReadCommitted}, {Isolation: sql.LevelSerializable, ReadOnly: true},
		{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, {Isolation: sql.LevelSerializable},
	}); err != nil {
		t.Error(err)
	}
}
