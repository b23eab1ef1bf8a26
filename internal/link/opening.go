package link

import "github.com/onprest-go/onprest/sqlcheck"

// Opening returns the parenthesis that a token is directly inside, or -1.
func Opening(sql *sqlcheck.Statement, token int) int {
	open := token - 1
	for open >= 0 && sql.At(open).Depth >= sql.At(token).Depth {
		open--
	}
	return open
}
