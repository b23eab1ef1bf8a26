package capfile

import (
	"math"
	"time"

	"github.com/onprest-go/onprest/internal/schema"
	"github.com/onprest-go/onprest/internal/yamltree"
	"github.com/onprest-go/onprest/sqlcheck"
)

const (
	maxTimeout = 300 * time.Second
	// maxDepth is where encoding/json gives up.
	maxDepth = 10_000
)

var builtinPolicy = Policy{
	ReadOnly:       true,
	Timeout:        5 * time.Second,
	MaxRows:        100,
	MaxOutputBytes: 1 << 20,
	Input:          schema.Limits{Bytes: 1 << 20, Depth: 32, Items: 100_000},
	Expose:         true,
}

func (r *reader) readDefaults(top *mapping) {
	r.defaults = readLimits(top.child("defaults", defaultsKeys), builtinPolicy)
}

// readLimits lays the keys that m has over p.
func readLimits(m *mapping, p Policy) Policy {
	if timeout := m.duration("timeout", p.Timeout); timeout > maxTimeout {
		m.r.report(m.node("timeout").Pos, "timeout is too long; write at most 300s")
	} else {
		p.Timeout = timeout
	}
	p.MaxRows = m.count("max_rows", p.MaxRows, maxLimit)
	if m.has("max_affected_rows") {
		p.MaxAffectedRows = m.count("max_affected_rows", 0, maxLimit)
		p.MaxAffectedRowsPos = m.node("max_affected_rows").Pos
	}
	p.MaxOutputBytes = m.size("max_output_bytes", p.MaxOutputBytes)
	p.Input.Bytes = m.size("max_input_bytes", p.Input.Bytes)
	p.Input.Depth = m.count("max_json_depth", p.Input.Depth, maxDepth)
	p.Input.Items = m.count("max_json_items", p.Input.Items, maxLimit)
	p.MaxConcurrent = int(m.count("max_concurrent", int64(p.MaxConcurrent), maxConnections))
	p.Expose = m.boolean("expose_in_openapi", p.Expose)
	if m.has("rate_limit") {
		p.Rate = readRate(m.child("rate_limit", rateKeys))
	} else if p.Rate != nil {
		p.Rate = new(*p.Rate)
	}
	return p
}

func readRate(m *mapping) *Rate {
	if m.lacks("requests") || m.lacks("per") {
		m.r.report(m.pos, "rate_limit needs requests and per; write it like {requests: 60, per: 1m}")
	}
	rate := Rate{Requests: int(m.count("requests", 0, math.MaxInt32)), Per: m.duration("per", 0)}
	rate.Burst = int(m.count("burst", int64(rate.Requests), math.MaxInt32))
	if rate.Requests == 0 || rate.Per == 0 {
		return nil
	}
	return &rate
}

// readPolicy reads the policy of c, whose SQL is nil if it has a problem. ok is
// false if the statement needs a readonly: false that it does not have.
func (r *reader) readPolicy(m *mapping, c *Capability) (ok bool) {
	before := len(r.problems)
	readOnly := m.boolean("readonly", true)
	inDoubt := len(r.problems) > before || m.inDoubt("readonly")

	switch {
	case c.SQL == nil:
	case c.SQL.Verb == sqlcheck.Select:
		m.forbid("max_affected_rows", "max_affected_rows cannot apply to a SELECT; remove it, or use max_rows")
	case !c.GivesRows:
		m.forbid("max_rows", "max_rows cannot apply to %s, which gives no rows; remove it, or use max_affected_rows", c.SQL.Verb)
	}
	if m.has("expect") {
		m.forbid("max_rows", "max_rows cannot apply beside expect, which demands exactly one row; remove one of them")
	}
	c.Policy = readLimits(m, r.defaults)
	c.Policy.ReadOnly = readOnly
	r.readExpect(m, &c.Policy)
	if c.SQL == nil {
		return false
	}

	needsWrite := "a SELECT that locks rows"
	if c.SQL.Verb == sqlcheck.Select {
		c.Policy.MaxAffectedRows, c.Policy.MaxAffectedRowsPos = 0, Pos{}
		if !c.SQL.Locks {
			return !inDoubt
		}
	} else {
		if !c.GivesRows {
			c.Policy.MaxRows = 0
		}
		needsWrite = c.SQL.Verb.String()
	}
	switch {
	case !readOnly, inDoubt:
	case m.has("readonly"):
		r.report(m.node("readonly").Pos, "%s cannot be read-only; set readonly: false", needsWrite)
	default:
		r.report(c.SQLPos, "%s cannot be read-only; add policy: {readonly: false}", needsWrite)
	}
	return !readOnly
}

func (r *reader) readExpect(m *mapping, p *Policy) {
	switch v := m.scalar("expect"); {
	case !v.known:
	case v.text == "one":
		p.ExpectOne, p.ExpectPos = true, v.pos
	default:
		r.report(v.pos, "expect can only be one; write that, or remove it")
	}
	if m.lacks("expect") {
		m.forbid("on_none", "on_none has no effect without expect; add expect: one, or remove it")
	}
	switch v := m.scalar("on_none"); {
	case !v.known, v.text == "not_found":
	case v.text == "conflict":
		p.NoneIsConflict = true
	default:
		r.report(v.pos, "unknown on_none%s", yamltree.SuggestOrList(v.text, []string{"not_found", "conflict"}))
	}
}
