package orastub

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sijms/go-ora/v2/network"

	"github.com/onprest-go/onprest/internal/teststore"
	"github.com/onprest-go/onprest/sqlcheck"
)

// transaction is a session's writes, which no other session sees before the commit.
type transaction struct {
	pending   []teststore.Write
	savepoint int
	begun     bool
	readOnly  bool
}

func (s *serverSession) commit() error {
	pending := s.pending
	s.transaction = transaction{}
	return s.server.store.Commit(pending...)
}

var (
	setsZone = regexp.MustCompile(`^alter session set time_zone = '?([^']*)`)
	runsOne  = regexp.MustCompile(`^begin execute immediate :1( using :2(, :\d+)*)?; :\d+ := sql%rowcount; end;$`)
	kills    = regexp.MustCompile(`(?s)audsid = (\d+).*kill session`)
	counts   = regexp.MustCompile(`from v\$session where username = upper\('(\w+)'\)( and status = 'ACTIVE')?`)
)

// unwrap turns a block that runs one statement and gives its count into that
// statement, if the block has a placeholder for each argument and no more.
func unwrap(r Request) Request {
	if runsOne.MatchString(r.SQL) && strings.Count(r.SQL, ":")-strings.Count(r.SQL, ":=") == len(r.Args)+1 {
		r.SQL, r.Args = r.Args[0].(string), r.Args[1:]
	}
	return r
}

func (s *serverSession) exec(ctx context.Context, r Request) (out reply, err error) {
	switch sql := r.SQL; {
	case setsZone.MatchString(sql):
		s.zone = setsZone.FindStringSubmatch(sql)[1]
	case strings.HasPrefix(sql, "alter session"):
	case strings.HasPrefix(sql, "set transaction") && s.begun:
		err = Failure(1453, "SET TRANSACTION must be first statement of transaction")
	case strings.HasPrefix(sql, "set transaction"):
		s.begun, s.readOnly = true, strings.HasSuffix(sql, "read only")
	case strings.HasPrefix(sql, "savepoint"):
		s.savepoint = len(s.pending)
	case strings.HasPrefix(sql, "rollback to"):
		s.pending = s.pending[:s.savepoint]
	case strings.Contains(sql, "dbms_sql.parse"):
		out.Out = s.describe(ctx, r.Args[0].(string), r.Args[1] == int64(1))
	case kills.MatchString(sql):
		id, _ := strconv.ParseInt(kills.FindStringSubmatch(sql)[1], 10, 64)
		s.server.each(func(other *serverSession) { other.killed.CompareAndSwap(false, other.id == id) })
	case s.readOnly:
		err = Failure(1456, "may not perform insert/delete/update operation inside a READ ONLY transaction")
	default:
		w := teststore.Write{SQL: s.translate(sql), Args: r.Args}
		if out.Count, err = s.server.store.try(ctx, s.pending, w); err == nil {
			s.pending, s.begun = append(s.pending, w), true
		}
	}
	return out, err
}

func (s *Server) each(visit func(*serverSession)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		visit(session)
	}
}

func (s *serverSession) query(ctx context.Context, sql string, args []any) ([]column, [][]any, error) {
	if m := counts.FindStringSubmatch(sql); m != nil {
		var n int64
		s.server.each(func(other *serverSession) {
			if strings.EqualFold(other.user, m[1]) && (m[2] == "" || other.active.Load()) {
				n++
			}
		})
		sql = fmt.Sprint("select ", n)
	}
	// SQLite can be stopped only before its first row, so a capped query is finished first.
	if sql = s.translate(sql); strings.HasPrefix(sql, "select * from (") {
		sql = "with q as materialized (" + sql + ") select * from q"
	}
	return s.server.store.query(ctx, s.pending, sql, args, -1)
}

// describe answers as the dialect's PL/SQL block would. SQLite types an expression only by running it.
func (s *serverSession) describe(ctx context.Context, sql string, isQuery bool) string {
	sql = s.translate(sql)
	args := slices.Repeat([]any{"1"}, strings.Count(sql, "?"))
	if !isQuery {
		sql = "explain " + sql
	}
	columns, _, err := s.server.store.query(ctx, nil, sql, args, 1)
	if err != nil {
		e := asOracle(ctx, err)
		position := max(0, strings.Index(sql, e.ErrMsg[strings.LastIndex(e.ErrMsg, "\n")+1:]))
		return fmt.Sprintf("%d\x00%d\x00%s\x00", e.ErrCode, position, strings.Split(e.ErrMsg, "\n")[0])
	}
	answer := "0\x00\x00\x00"
	for _, c := range columns {
		if isQuery {
			answer += fmt.Sprintf("%s\x00%d\x00%d\x00%d\x00", c.Name, c.Type, c.Precision, c.Scale)
		}
	}
	return answer
}

// rewrites turn the Oracle SQL that the dialect and the tests write into SQLite's.
var rewrites = []struct {
	from *regexp.Regexp
	to   string
}{
	{regexp.MustCompile(`\) where rownum <= (\d+)$`), ") limit $1"},
	{regexp.MustCompile(`fetch first (\S+) rows only`), "limit $1"},
	{regexp.MustCompile(` for update$`), ""},
	{regexp.MustCompile(`to_(?:number|binary_double)\(\?\)`), "(? + 0)"},
	{regexp.MustCompile(`to_(?:number|char)\(('?\d+'?)\)`), "$1"},
	{regexp.MustCompile(`hextoraw\(\?\)`), "cast(? as blob)"},
	{regexp.MustCompile(`to_(?:date|timestamp|timestamp_tz)\(\?, '[^']*'\)(?: at local)?`), "?"},
	{regexp.MustCompile(`sys_context\('userenv', 'nls_calendar'\)`), "'GREGORIAN'"},
}

// translate binds by occurrence, whatever a placeholder's number.
func (s *serverSession) translate(sql string) string {
	tokens, _ := sqlcheck.Lex(sql, sqlcheck.Oracle())
	var text strings.Builder
	for _, t := range tokens {
		switch {
		case t.Kind == sqlcheck.Placeholder:
			t.Text = "?"
		case t.Is("user"):
			t.Text = "'" + strings.ToUpper(s.user) + "'"
		case t.Is("dbtimezone"):
			t.Text = "'" + databaseZone + "'"
		case t.Is("sessiontimezone"):
			t.Text = "'" + s.zone + "'"
		}
		text.WriteString(t.Text)
	}
	sql = strings.NewReplacer("sys_context('userenv', 'sessionid')", fmt.Sprint(s.id),
		"nls_charset_id('CHAR_CS')", fmt.Sprintf("'%d'", s.server.Charset.Load())).Replace(text.String())
	for _, r := range rewrites {
		sql = r.from.ReplaceAllString(sql, r.to)
	}
	return sql
}

// refusals give SQLite's failures Oracle's numbers and wording.
var refusals = []struct {
	from *regexp.Regexp
	code int
	text string
}{
	{regexp.MustCompile(`no such table: (\w+)`), 942, "table or view does not exist\n$1"},
	{regexp.MustCompile(`no such column: (\w+)`), 904, `"$1": invalid identifier`},
	{regexp.MustCompile(`UNIQUE constraint failed: (\w+)\.(\w+)`), 1, "unique constraint (APP.${1}_${2}_key) violated"},
	{regexp.MustCompile(`CHECK constraint failed: (\w+)`), 2290, "check constraint (APP.$1) violated"},
	{regexp.MustCompile(`NOT NULL constraint failed: (\w+)\.(\w+)`), 1400, `cannot insert NULL into ("APP"."$1"."$2")`},
}

func asOracle(ctx context.Context, err error) *network.OracleError {
	if e, ok := errors.AsType[*network.OracleError](err); ok {
		return e
	}
	if ctx.Err() != nil {
		return Failure(1013, "user requested cancel of current operation")
	}
	for _, r := range refusals {
		if found := r.from.FindString(err.Error()); found != "" {
			return Failure(r.code, r.from.ReplaceAllString(found, r.text))
		}
	}
	return Failure(900, err.Error())
}
