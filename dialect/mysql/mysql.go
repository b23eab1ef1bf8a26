// Package mysql is onprest's dialect for MySQL and MariaDB, on the
// go-sql-driver/mysql driver.
package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/link"
	"github.com/onprest-go/onprest/sqlcheck"
)

// New returns the dialect for sources with driver: mysql, which serves MariaDB too.
func New() dialect.Dialect { return engine{} }

type engine struct{}

func (engine) Traits() dialect.Traits {
	return dialect.Traits{
		Driver:  "mysql",
		Rules:   sqlcheck.MySQL(),
		Port:    3306,
		Schemes: []string{"mysql", "mariadb"},
		Keys:    []string{"found_rows"},

		Features:     []string{"returning", "insert_id"}, // Only MariaDB has the first.
		MaxListItems: 10_000,
	}
}

func (engine) Open(_ context.Context, src dialect.Source) (dialect.Database, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr = "tcp", net.JoinHostPort(src.Host, strconv.Itoa(src.Port))
	if strings.HasPrefix(src.Host, "/") {
		config.Net, config.Addr = "unix", src.Host
	}
	config.DBName, config.TLS = src.Name, src.TLS
	config.ClientFoundRows = src.FoundRows
	config.Logger = &mysql.NopLogger{}
	return &database{config: config, host: src.Pool, login: src.Login, zone: src.TimeZone}, nil
}

type database struct {
	config *mysql.Config
	host   dialect.Pool // nil unless the source uses the host's
	login  dialect.Login
	zone   *time.Location

	plans    sync.Map // *dialect.Statement to *plan
	catalog  catalogCache
	stopping sync.WaitGroup
}

// dial makes or borrows a connection, and leaves its settings as they are.
func (db *database) dial(ctx context.Context, login dialect.Login) (_ *conn, err error) {
	c := &conn{db: db, login: login, session: session{started: time.Now()}}
	if db.host != nil {
		c.link, err = link.Borrow(ctx, db.host)
		return c, err
	}
	config := db.config.Clone()
	config.User, config.Passwd = login.User, login.Password
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		if c.socket, err = link.Dial(ctx, network, address); err != nil {
			return nil, err
		}
		return c.socket, nil
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, connectError(err)
	}
	driverConn, err := connector.Connect(ctx)
	if err != nil {
		return nil, connectError(err)
	}
	c.link, c.interrupt = link.Own(driverConn), c.socket.Interrupt
	return c, nil
}

func (db *database) Connect(ctx context.Context, login dialect.Login) (dialect.Conn, error) {
	c, err := db.dial(ctx, login)
	if err != nil {
		return nil, err
	}
	return c.ready(ctx)
}

func (db *database) Join(ctx context.Context, tx *sql.Tx) (dialect.Conn, error) {
	c := &conn{db: db, login: db.login, link: link.Join(tx), joined: true, tx: transaction{explicit: true}}
	c.started, c.tag = time.Now(), "/* onprest "+rand.Text()+" */ "
	return c.ready(ctx)
}

func (c *conn) ready(ctx context.Context) (dialect.Conn, error) {
	step := c.setUp
	if c.borrowed() {
		step = c.inspect
	}
	if err := c.guard(ctx, c.interrupt, step); err != nil {
		_ = c.Close()
		return nil, dialect.Unsent(err)
	}
	return c, nil
}

func (db *database) Close() error {
	db.stopping.Wait()
	return nil
}
