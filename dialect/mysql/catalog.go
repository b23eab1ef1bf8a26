package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onprest-go/onprest/sqlcheck"
)

// catalogSQL lists what the user can see of views, stored functions, triggers
// and tables that cannot roll back, and where it has the TRIGGER privilege,
// without which it sees no trigger. The server's own tables are left out.
const (
	isMine = `privilege_type = 'TRIGGER' and grantee = concat('''', replace(current_user(), '@', '''@'''), '''')`

	catalogSQL = `
	select t.table_schema, t.table_name, coalesce(t.engine, 'view') from information_schema.tables t
	left join information_schema.engines e on e.engine = t.engine
	where t.table_schema not in ('information_schema', 'performance_schema', 'mysql', 'sys')
		and (t.table_type = 'VIEW' or t.table_type <> 'SEQUENCE' and coalesce(e.transactions, 'NO') <> 'YES')
	union all select routine_schema, routine_name, 'function' from information_schema.routines where routine_type <> 'PROCEDURE'
	union all select event_object_schema, event_object_table, 'trigger' from information_schema.triggers
	union all select '', '', 'granted' from information_schema.user_privileges where ` + isMine + `
	union all select if(database() like table_schema, database(), table_schema), '', 'granted'
		from information_schema.schema_privileges where ` + isMine + `
	union all select table_schema, table_name, 'granted' from information_schema.table_privileges where ` + isMine + `
	union all select database(), '', 'current'
	limit 18446744073709551615` // whatever the host's sql_select_limit
)

// catalog is keyed by "schema.name" in lower case, which errs on the safe side.
type catalog struct {
	current   string
	views     map[string]bool
	functions map[string]bool
	triggered map[string]bool
	// granted has the tables whose triggers would be seen. An empty name stands for all.
	granted map[string]bool
	// permanent gives the engine of each table that cannot roll back.
	permanent map[string]string
}

// catalogCache spares a load one look at the catalog for each statement.
type catalogCache struct {
	mu      sync.Mutex
	catalog *catalog
	expires time.Time
}

func (cache *catalogCache) get(ctx context.Context, c *conn) (*catalog, error) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Now().Before(cache.expires) {
		return cache.catalog, nil
	}
	found, err := c.readCatalog(ctx)
	if err == nil {
		cache.catalog, cache.expires = found, time.Now().Add(time.Second)
	}
	return found, err
}

func (c *conn) readCatalog(ctx context.Context) (*catalog, error) {
	rows, err := c.query(ctx, catalogSQL)
	if err != nil {
		return nil, err
	}
	found := &catalog{
		views: map[string]bool{}, functions: map[string]bool{}, triggered: map[string]bool{},
		granted: map[string]bool{}, permanent: map[string]string{},
	}
	sets := map[string]map[string]bool{"view": found.views, "function": found.functions, "trigger": found.triggered, "granted": found.granted}
	for _, row := range rows {
		switch key := strings.ToLower(row[0] + "." + row[1]); {
		case row[2] == "current":
			found.current = row[0]
		case sets[row[2]] != nil:
			sets[row[2]][key] = true
		default:
			found.permanent[key] = row[2]
		}
	}
	return found, nil
}

// nameOf also reads a string, which may be an alias or, under ANSI_QUOTES, any name.
func nameOf(t sqlcheck.Token) string {
	if t.Kind == sqlcheck.String {
		return strings.Trim(t.Text, `"'`)
	}
	return t.Name()
}

// key returns the object that token i would name.
func (c *catalog) key(sql *sqlcheck.Statement, i int) string {
	schema := c.current
	if sql.At(i - 1).Is(".") {
		schema = nameOf(sql.At(i - 2))
	}
	return strings.ToLower(schema + "." + nameOf(sql.At(i)))
}

// storedCodeIn reports whether sql may call a stored function, also through a view.
func (c *catalog) storedCodeIn(sql *sqlcheck.Statement) bool {
	for i := range sql.Tokens {
		if key := c.key(sql, i); c.views[key] || c.functions[key] {
			return true
		}
	}
	return false
}

// targets returns the tokens that name the tables which a write may change.
func targets(sql *sqlcheck.Statement) (tokens []int) {
	before := []string{"insert", "update", "delete", "low_priority", "high_priority", "quick", "into", "from", "using", "join", "straight_join", ",", "("}
	for i := sql.VerbAt + 1; i < targetsEnd(sql); i++ {
		t := sql.At(i)
		if t.Kind == sqlcheck.Symbol || t.Kind == sqlcheck.Param || t.IsAny(before...) || !sql.At(i-1).IsAny(before...) {
			continue
		}
		if sql.At(i+1).Is(".") && !sql.At(i+2).Is("*") {
			i += 2
		}
		tokens = append(tokens, i)
	}
	return tokens
}

// checkTargets refuses a write that names a table that cannot roll back.
func (c *catalog) checkTargets(sql *sqlcheck.Statement) error {
	for _, i := range targets(sql) {
		if engine, ok := c.permanent[c.key(sql, i)]; ok {
			return fmt.Errorf("table %s uses the %s engine, which cannot roll back, so a failed write could leave changes behind; "+
				"convert it with ALTER TABLE ... ENGINE=InnoDB", sql.At(i).Text, engine)
		}
	}
	return nil
}

// surelyUndone reports whether a rollback of sql is whole, even without the
// server's word for it. What a trigger, a function or a view writes to cannot be seen.
func (c *catalog) surelyUndone(sql *sqlcheck.Statement) bool {
	return !c.storedCodeIn(sql) && !slices.ContainsFunc(targets(sql), func(i int) bool {
		key := c.key(sql, i)
		schema, _, _ := strings.Cut(key, ".")
		return c.permanent[key] != "" || c.triggered[key] || !c.granted[key] && !c.granted[schema+"."] && !c.granted["."]
	})
}

// targetsEnd returns the token after the part of a write that names what it changes.
func targetsEnd(sql *sqlcheck.Statement) int {
	var ends []string
	switch sql.Verb {
	case sqlcheck.Insert:
		ends = []string{"(", "values", "value", "set", "select", "table", "with"}
	case sqlcheck.Update:
		ends = []string{"set"}
	case sqlcheck.Delete:
		ends = []string{"where", "order", "limit", "returning"}
	default:
		return 0
	}
	for i, t := range sql.Tokens {
		if i > sql.VerbAt && t.Depth == 0 && t.IsAny(ends...) && !sql.At(i-1).Is("into") && !sql.At(i-1).Is(".") {
			return i
		}
	}
	return len(sql.Tokens)
}
