package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// serverSQL tells the servers behind one address apart.
const serverSQL = `concat(@@hostname, ':', @@port, ':', @@server_id)`

// aside does some work on another connection, outside of the pool, which may be
// full. If that fails there is nothing else to try.
func (c *conn) aside(patience time.Duration, work func(ctx context.Context, other *conn) error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	other, err := c.db.dial(ctx, c.login)
	if err != nil {
		return
	}
	defer other.Close()
	_ = other.guard(ctx, other.interrupt, func(ctx context.Context) error { return work(ctx, other) })
}

// kill stops c's "query" or "connection", for which no privilege is needed.
// Another server, or this one after a restart, has given its ID to someone else.
func (c *conn) kill(what string, patience time.Duration) {
	c.aside(patience, func(ctx context.Context, killer *conn) error {
		server, err := killer.query(ctx, "select "+serverSQL+" limit 1")
		if err != nil || server[0][0] != c.server {
			return err
		}
		age := time.Since(c.started)
		// Uptime counts whole seconds, and the two clocks may drift.
		if uptime, err := killer.uptime(ctx); err != nil || uptime+time.Second < age-age/1000 {
			return err
		}
		if c.mayBeLent {
			if runs, err := killer.sees(ctx, c.id, c.tag); !runs {
				return err
			}
		}
		return killer.exec(ctx, "kill "+what+" "+c.id)
	})
}

// sees reports whether a session is running a statement that starts with tag.
func (c *conn) sees(ctx context.Context, id, tag string) (bool, error) {
	const info = 7
	sessions, err := c.query(ctx, "show processlist")
	return slices.ContainsFunc(sessions, func(s []string) bool { return s[0] == id && strings.HasPrefix(s[info], tag) }), err
}

func (c *conn) uptime(ctx context.Context) (time.Duration, error) {
	status, err := c.query(ctx, "show global status like 'Uptime'")
	if err != nil || len(status) == 0 {
		return 0, err
	}
	seconds, err := strconv.Atoi(status[0][1])
	return time.Duration(seconds) * time.Second, err
}
