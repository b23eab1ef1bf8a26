package onpresttest

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/internal/schema"
)

// Call is one that reached the database. A call that was refused before that,
// as for its input or by a rate limit, is not recorded.
type Call struct {
	Capability string
	// Params have their defaults, and are as JSON has them: nil, bool, string,
	// []any, map[string]any, int64, and json.Number for any other number.
	Params onprest.Params
	// Values are those from [onprest.WithValue] that the call needed.
	Values map[string]string
	// User is the one that [onprest.Source.Credentials] gave.
	User string
	// Transaction numbers the one that the call was in from 1, in the order of
	// [Fake.Transactions]. It is 0 for none.
	Transaction int
	// Outcome is what has become of it by now. It is empty for a write that is
	// running, or whose transaction has not ended.
	Outcome onprest.Outcome
}

// Transaction is one of [onprest.Registry.Transact], or one of the host's that a call joined.
type Transaction struct {
	// Host marks one from [onprest.Registry.WithTx]. Its options and its outcome
	// are known only if it is from [Fake.DB].
	Host    bool
	Options sql.TxOptions
	// Outcome is empty until it ends.
	Outcome onprest.Outcome
}

type record struct {
	capability, user string
	params           schema.Object
	values           map[string]string
	tx               *transaction // nil outside of one
	// outcome is empty if it is the transaction's.
	outcome onprest.Outcome
}

type transaction struct {
	Transaction
	number int // zero until it is listed
	host   *sql.Tx
	// source is known once a call has written.
	source string
}

// Calls returns the calls of these capabilities, or of all, in the order in which they began.
func (f *Fake) Calls(capabilities ...string) []Call {
	f.t.Helper()
	for _, name := range capabilities {
		f.find(f.capabilities, "capability", name)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var calls []Call
	for _, r := range f.records {
		if len(capabilities) > 0 && !slices.Contains(capabilities, r.capability) {
			continue
		}
		call := Call{Capability: r.capability, Params: plainObject(r.params), Values: maps.Clone(r.values), User: r.user, Outcome: r.outcome}
		if r.tx != nil {
			call.Transaction, call.Outcome = r.tx.number, cmp.Or(r.outcome, r.tx.Outcome)
		}
		calls = append(calls, call)
	}
	return calls
}

// Transactions returns them in the order in which the registry first saw each.
func (f *Fake) Transactions() []Transaction {
	f.mu.Lock()
	defer f.mu.Unlock()
	var all []Transaction
	for _, tx := range f.transactions {
		all = append(all, tx.Transaction)
	}
	return all
}

func (f *Fake) list(tx *transaction) *transaction {
	f.transactions = append(f.transactions, tx)
	tx.number = len(f.transactions)
	return tx
}

func plainObject(members schema.Object) map[string]any {
	object := make(map[string]any, len(members))
	for _, m := range members {
		object[m.Name] = plain(m.Value)
	}
	return object
}

// plain copies a JSON value, with its integers as a test would write them.
func plain(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
	case schema.Object:
		return plainObject(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plain(item)
		}
		return items
	}
	return v
}
