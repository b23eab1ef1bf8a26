package sqlite

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/sqlcheck"
)

// ownName takes off the ":1" with which a subquery makes a repeated name distinct.
func ownName(columns []dialect.Column, i int) string {
	name := columns[i].Name
	bare, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), ":")
	if numbered && slices.ContainsFunc(columns[:i], func(c dialect.Column) bool { return strings.EqualFold(c.Name, bare) }) {
		return bare
	}
	return name
}

// restoreNames asks the statement itself if a subquery may have renamed a column: it
// calls one that is named true or false after its place, as in column2.
func (c *conn) restoreNames(ctx context.Context, handle link.Conn, st *dialect.Statement, columns []dialect.Column) {
	var suspects []int
	for i := range columns {
		if strings.HasPrefix(columns[i].Name, "column"+strconv.Itoa(i+1)) {
			suspects = append(suspects, i)
		}
	}
	if suspects == nil {
		return
	}
	// A statement that ends in VALUES takes no limit, and keeps the names that it has.
	own, _ := c.describe(ctx, handle, st, "", withoutLimit(strictlyQuoted(st.SQL)), "\nlimit 0")
	for _, i := range suspects {
		if i < len(own) && (strings.EqualFold(own[i].Name, "true") || strings.EqualFold(own[i].Name, "false")) {
			columns[i].Name = own[i].Name
		}
	}
}

func withoutLimit(sql *sqlcheck.Statement) *sqlcheck.Statement {
	limit := slices.IndexFunc(sql.Tokens, func(t sqlcheck.Token) bool { return t.Depth == 0 && t.Is("limit") })
	if limit < 0 {
		return sql
	}
	cut := *sql
	cut.Text, cut.Tokens = sql.Text[:sql.At(limit).Offset], sql.Tokens[:limit]
	cut.Uses = slices.DeleteFunc(slices.Clone(sql.Uses), func(use sqlcheck.Use) bool { return use.Token > limit })
	return &cut
}
