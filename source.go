package onprest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/operation"
	"github.com/onprest-go/onprest/internal/pool"
)

// Source says how one of the file's sources connects. Set one of its fields.
type Source struct {
	// DB is the host's own *sql.DB or *sqlx.DB, in place of the file's connection
	// keys. It is never closed or left changed, and each call gets a transaction
	// of its own. Load refuses a pool whose settings would break a promise.
	DB dialect.Pool

	// Credentials gives the login for the call in ctx: a role for each tenant, or
	// a password or token that changes. If it fails, so does the call. Connections
	// are kept apart by login, and pool.max_open bounds them all together.
	//
	// If the file gives a password, its login checks the statements and never runs
	// one. Otherwise Credentials is asked for that too, with the context of the load.
	Credentials func(ctx context.Context) (Credentials, error)
}

// Credentials are a login.
type Credentials struct{ User, Password string }

// source is one database and its connections.
type source struct {
	spec         *capfile.Source
	dialect      dialect.Dialect
	host         Source
	capabilities []*Capability
	database     dialect.Database // nil in an offline registry, as is lender
	lender       pool.Lender
}

func (s *source) open(ctx context.Context) []capfile.Problem {
	connect := s.spec.Connect
	connect.Pool = s.host.DB
	var err error
	if s.database, err = s.dialect.Open(ctx, connect); err != nil {
		return s.problem(err)
	}
	switch {
	case s.host.DB != nil:
		s.lender = pool.OfHost(s.database)
	case s.host.Credentials != nil:
		s.lender = pool.PerLogin(s.database, s.spec.Pool)
	default:
		s.lender = pool.New(s.database, connect.Login, s.spec.Pool)
	}
	return nil
}

func (s *source) problem(err error) []capfile.Problem {
	return []capfile.Problem{{Pos: s.spec.Pos, Subject: "source " + s.spec.Name, Message: s.spec.Explain(err)}}
}

func (s *source) close() error {
	if s.lender == nil {
		return nil
	}
	return errors.Join(s.lender.Close(), s.database.Close())
}

// login returns whose connection the call in ctx gets.
func (s *source) login(ctx context.Context) (dialect.Login, error) {
	if s.host.Credentials == nil {
		return s.spec.Connect.Login, nil
	}
	credentials, err := s.host.Credentials(ctx)
	if err == nil && credentials.User == "" {
		err = errors.New("Source.Credentials gave no user")
	}
	if err != nil && ctx.Err() != nil {
		return dialect.Login{}, ctx.Err()
	} else if err != nil {
		return dialect.Login{}, &Error{Code: CodePermissionDenied, Message: "there are no credentials for this caller", cause: err}
	}
	return dialect.Login(credentials), nil
}

// settings returns the values that the call in ctx gives the source's settings.
func (s *source) settings(ctx context.Context) (values []string, _ error) {
	for _, setting := range s.spec.Settings {
		value, err := operation.Value(ctx, setting.From)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// check reaches the database, and checks those of its capabilities that have not passed yet.
func (s *source) check(ctx context.Context, capabilities []*Capability) (problems []capfile.Problem) {
	login, err := s.spec.Connect.Login, error(nil)
	if !s.spec.HasPassword {
		if login, err = s.login(ctx); err != nil {
			return s.problem(errors.New("Source.Credentials gave no login with which to check the statements; " +
				"give the file a login for that, or load with a context that has one, or set Config.LazyCheck"))
		}
	}
	ping := func(conn dialect.Conn) error { return conn.Ping(ctx) }
	if err = s.lender.Use(ctx, login, false, ping); failureOf(err).Class == dialect.Unavailable && !failureOf(err).Unsent {
		err = s.lender.Use(ctx, login, false, ping) // That connection had died while it lay idle.
	}
	if err == nil {
		problems, err = s.checkEach(ctx, login, capabilities)
	}
	if err != nil {
		problems = append(problems, s.problem(err)...)
	}
	return problems
}

// A large file is checked on several connections, each of which must be worth its login.
const mostCheckers, checksPerConnection = 4, 32

// checkEach checks those that have not passed yet. It returns an error if it could not get to the end.
func (s *source) checkEach(ctx context.Context, login dialect.Login, capabilities []*Capability) ([]capfile.Problem, error) {
	var pending []*Capability
	for _, c := range capabilities {
		if !c.checked.Load() {
			pending = append(pending, c)
		}
	}
	if pending == nil {
		return nil, nil
	}
	found := make([][]capfile.Problem, len(pending))
	check := func(i int) error {
		return s.lender.Use(ctx, login, false, func(conn dialect.Conn) (err error) {
			found[i], err = pending[i].check(ctx, conn)
			return err
		})
	}
	queue := make(chan int, len(pending))
	for i := range pending {
		queue <- i
	}
	// work hands back the check that it fails on: the server may allow only one connection.
	work := func() error {
		for {
			select {
			case i := <-queue:
				if err := check(i); err != nil {
					queue <- i
					return err
				}
			default:
				return nil
			}
		}
	}
	if checkers := min(len(pending)/checksPerConnection, mostCheckers); checkers > 1 {
		var running sync.WaitGroup
		for range checkers {
			running.Go(func() { _ = work() })
		}
		running.Wait()
	}
	err := work()
	return slices.Concat(found...), err
}
