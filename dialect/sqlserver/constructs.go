package sqlserver

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/sqlcheck"
)

// checkConstructs refuses what the server would accept, and run in a way that breaks a promise.
func checkConstructs(st *dialect.Statement, zone *time.Location) error {
	sql := st.SQL
	if !st.Write && findPhrase(sql, "next", "value", "for") >= 0 {
		return errors.New("NEXT VALUE FOR advances a sequence, which no rollback undoes; it needs policy.readonly: false")
	}
	for i, t := range sql.Tokens {
		next := sql.At(i + 1)
		switch {
		case t.Depth == 0 && t.Is("for") && !sql.At(i-1).Is("value") && next.IsAny("json", "xml", "browse"):
			return fmt.Errorf("FOR %s changes how the rows are sent; remove it or, for one document, "+
				"write select (select ... for json path) as name", strings.ToUpper(next.Text))
		case zone != nil && readsLocalClock(sql, i):
			return fmt.Errorf("%s is in the zone of the server's machine, which time_zone cannot change; "+
				"use SYSUTCDATETIME() or SYSDATETIMEOFFSET() AT TIME ZONE, or remove time_zone", strings.ToUpper(t.Text))
		}
	}
	for _, use := range sql.Uses {
		param, i := st.Params[use.Name], use.Token
		if param.Kind == dialect.Decimal && sql.At(i-2).Is("isnull") && sql.At(i-1).Is("(") && sql.At(i+1).Is(",") {
			return fmt.Errorf("ISNULL would round its second argument to the scale of :%s; use COALESCE", param.Name)
		}
	}
	return nil
}

func readsLocalClock(sql *sqlcheck.Statement, i int) bool {
	t := sql.At(i)
	return t.Is("current_timestamp") || t.Is("current_date") ||
		(t.Is("getdate") || t.Is("sysdatetime")) && sql.At(i+1).Is("(") && !sql.At(i-1).Is(".")
}
