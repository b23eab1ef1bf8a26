package tdsserver

import (
	"context"
	"strconv"
	"strings"

	"github.com/onprest-go/onprest/internal/teststore"
)

// settings are what SET changes.
type settings struct {
	options   int // @@options
	isolation string
}

const xactAbort, errEndedInTrigger = 16384, 3609

var (
	optionBits = map[string]int{"implicit_transactions": 2, "ansi_warnings": 8, "quoted_identifier": 256, "xact_abort": xactAbort}
	defaults   = settings{options: 8 | 256, isolation: "read committed"}
)

func (s *session) run(ctx context.Context, t tokens) error {
	failure := s.server.failureOf(t.String())
	if failure != nil && !failure.AfterRows {
		return failure
	}
	if err := s.dispatch(ctx, t); err != nil || failure == nil {
		return err
	}
	return failure
}

func (s *session) dispatch(ctx context.Context, t tokens) error {
	switch t.word(0) {
	case "set":
		s.set(t)
	case "if":
		then := t.find(0, "rollback", "kill")
		found, err := s.server.store.query(ctx, nil, "select 1 where "+s.translate(t[1:then]), nil)
		if err == nil && len(found) > 0 {
			err = s.run(ctx, t[then:])
		}
		return err
	case "begin":
		if s.depth.Add(1) == 1 {
			s.reply.sized(tokenChange, append(le.AppendUint64([]byte{8, 8}, uint64(s.id)), 0))
		}
	case "commit", "rollback", "save":
		return s.control(t)
	case "kill":
		id, _ := strconv.Atoi(t.word(1))
		s.server.mu.Lock()
		defer s.server.mu.Unlock()
		if victim := s.server.sessions[id]; victim != nil {
			_ = victim.socket.Close()
		}
	case "deny": // DENY verb ON table TO user
		s.server.mu.Lock()
		defer s.server.mu.Unlock()
		s.server.denied[strings.ToUpper(t.word(1))+" "+t.word(3)] = true
	case "create", "alter", "drop":
		return s.define(t)
	default:
		return s.manipulate(ctx, t.mergeAsUpdate())
	}
	return nil
}

func (s *session) set(t tokens) {
	if t.word(1) == "transaction" {
		s.isolation = t[4:].String()
	}
	for i := range t {
		if bit := optionBits[t.word(i)]; t.word(len(t)-1) == "on" {
			s.options |= bit
		} else {
			s.options &^= bit
		}
	}
}

func (s *session) control(t tokens) error {
	switch verb, name := t.word(0), t.word(2); {
	case s.depth.Load() == 0:
		return errorf(map[string]int32{"commit": 3902, "rollback": 3903, "save": 628}[verb], "There is no transaction.")
	case verb == "save":
		s.tx.savepoint, s.tx.saved = len(s.tx.writes), true
	case verb == "rollback" && name != "" && !s.tx.saved:
		return errorf(6401, "Cannot roll back %s. No transaction or savepoint of that name was found.", name)
	case verb == "rollback" && name != "":
		s.tx.writes = s.tx.writes[:s.tx.savepoint]
	case verb == "rollback":
		s.rollBack()
	case s.depth.Add(-1) == 0:
		defer s.tx.end(s.server.store)
		s.reply.sized(tokenChange, []byte{9, 0, 0})
		return s.server.store.Commit(s.tx.writes...)
	}
	return nil
}

func (s *session) rollBack() {
	if s.depth.Swap(0) > 0 {
		s.reply.sized(tokenChange, []byte{10, 0, 0})
	}
	s.tx.end(s.server.store)
}

func (s *session) define(t tokens) error {
	if t.word(1) != "trigger" {
		return s.server.store.define(t)
	}
	// CREATE TRIGGER name ON table AFTER verb AS statement
	name, table, verb, body := t.word(2), t.word(4), t.word(6), t[8:]
	if body.word(0) == "insert" {
		return s.server.store.Commit(teststore.Write{SQL: "create trigger " + name + " after " + verb + " on " + table + " begin " + body.String() + "; end"})
	}
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.after[verb+" "+table] = body.String()
	return nil
}

// manipulate runs a SELECT or a write.
func (s *session) manipulate(ctx context.Context, t tokens) error {
	columns, err := s.columnsOf(ctx, t)
	if err != nil {
		return err
	}
	verb, table := t.verb()
	var rows [][]any
	var count, triggered int64
	if verb == "select" {
		rows, err = s.server.store.query(ctx, s.tx.writes, s.translate(t), s.arguments())
		count = int64(len(rows))
	} else {
		rows, count, triggered, err = s.write(ctx, t)
	}
	if err == nil {
		err = s.runTrigger(ctx, verb+" "+table)
	}
	if err == nil && columns != nil {
		err = s.sendResult(ctx, columns, rows)
	}
	if err != nil {
		return err
	}
	// A trigger's rows are counted to the client like the statement's own.
	if triggered > 0 {
		s.reply.done(tokenDoneInProc, doneMore|doneCount, triggered)
	}
	s.reply.done(s.doneToken, doneMore|doneCount, count)
	s.rowCount = count
	return nil
}

func (s *session) write(ctx context.Context, t tokens) (rows [][]any, count, triggered int64, err error) {
	verb, table := t.verb()
	if s.server.denies(verb, table) {
		return nil, 0, 0, errorf(229, "The %s permission was denied on the object '%s'.", strings.ToUpper(verb), table)
	}
	if s.depth.Load() == 0 {
		defer s.tx.end(s.server.store)
	}
	if verb != "insert" {
		if err := s.tx.lock(ctx, s.server.store); err != nil {
			return nil, 0, 0, err
		}
	}
	w := teststore.Write{SQL: s.translate(t), Args: s.arguments()}
	if rows, count, triggered, err = s.server.store.try(ctx, s.tx.writes, w); err != nil {
		return nil, 0, 0, err
	}
	if s.tx.writes = append(s.tx.writes, w); s.depth.Load() == 0 {
		err = s.server.store.Commit(s.tx.writes...)
	}
	return rows, count, triggered, err
}

func (s *Server) triggerOn(event string) (body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.after[event]
}

// runTrigger runs a trigger that gives rows, commits, rolls back or is one EXEC('...').
func (s *session) runTrigger(ctx context.Context, event string) error {
	body := s.server.triggerOn(event)
	if body == "" {
		return nil
	}
	if t := lex(body); t.word(0) == "exec" {
		body = strings.Trim(t[2].Text, "'")
	}
	for _, statement := range lex(body).statements() {
		if err := s.run(ctx, statement); err != nil {
			return err
		}
	}
	if s.depth.Load() == 0 {
		return errorf(errEndedInTrigger, "The transaction ended in the trigger.")
	}
	return nil
}

func (s *session) sendResult(ctx context.Context, columns []column, rows [][]any) error {
	data := le.AppendUint16([]byte{tokenColumns}, uint16(len(columns)))
	for _, c := range columns {
		data = appendName(append(append(data, 0, 0, 0, 0, 1, 0), c.info()...), c.name)
	}
	s.reply.add(data...)
	for _, row := range rows {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		data = append(data[:0], tokenRow)
		for i, c := range columns {
			data = c.appendCell(data, row[i])
		}
		s.reply.add(data...)
	}
	return nil
}
