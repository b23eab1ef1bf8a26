package output

import (
	"bytes"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/value"
)

const (
	rowsOpen = `{"rows":[`
	// A small result is written in a pooled buffer and copied out. A larger one gets its own.
	pooledSize = 64 << 10
)

var jsonWriters = sync.Pool{New: func() any { return new(JSON) }}

// JSON writes a result as the JSON that callers get.
type JSON struct {
	shape *Shape
	limit int64
	buf   []byte
	// rowSize is the size of the last row, and so a guess at the next one's.
	rowSize int
	pooled  [pooledSize]byte
}

// NewJSON returns a writer, which ends with Release.
func NewJSON(limit int64) *JSON {
	w := jsonWriters.Get().(*JSON)
	w.limit = limit
	return w
}

// Start implements [Writer].
func (w *JSON) Start(shape *Shape) error {
	w.shape, w.rowSize, w.buf = shape, 0, append(w.pooled[:0], rowsOpen...)
	return nil
}

// Row implements [Writer].
func (w *JSON) Row(row []dialect.Value) (err error) {
	if cap(w.buf)-len(w.buf) < 2*w.rowSize {
		w.grow()
	}
	buf, columns := w.buf, w.shape.columns[:len(row)]
	if len(buf) > len(rowsOpen) {
		buf = append(buf, ',')
	}
	buf = append(buf, '{')
	for i := range row {
		v := &row[i]
		if (v.Kind == dialect.Text || v.Kind == dialect.Bytes) && int64(len(buf)+len(v.Bytes)) > w.limit {
			return ErrTooLarge
		}
		if buf, err = value.AppendJSON(append(buf, columns[i].key...), v); err != nil {
			return &InvalidError{Column: columns[i].name, Problem: "holds " + err.Error()}
		}
	}
	buf = append(buf, '}')
	w.buf, w.rowSize = buf, len(buf)-len(w.buf)
	if int64(len(w.buf)) > w.limit {
		return ErrTooLarge
	}
	return nil
}

// grow goes straight to the size of the last large result, since the next is often like it.
func (w *JSON) grow() {
	size := max(2*int64(len(w.buf)), w.shape.lastLarge.Load()*17/16)
	// Unlike slices.Grow, this does not touch the room that may never be used.
	w.buf = append(make([]byte, 0, int(min(size, w.limit))+2*w.rowSize), w.buf...)
}

// Finish implements [Writer].
func (w *JSON) Finish(count int64, truncated bool) error {
	w.buf = strconv.AppendInt(append(w.buf, `],"count":`...), count, 10)
	if truncated {
		w.buf = append(w.buf, `,"truncated":true`...)
	}
	if w.buf = append(w.buf, '}'); int64(len(w.buf)) > w.limit {
		return ErrTooLarge
	}
	return nil
}

// Result returns the finished result, which the caller owns, and its shape.
func (w *JSON) Result() ([]byte, *Shape) {
	if cap(w.buf) != pooledSize {
		if w.shape.lastLarge.Store(int64(len(w.buf))); len(w.buf) >= cap(w.buf)/3 {
			return slices.Clip(w.buf), w.shape
		}
	}
	return bytes.Clone(w.buf), w.shape
}

// Release ends the use of w.
func (w *JSON) Release() {
	w.shape, w.buf = nil, nil
	jsonWriters.Put(w)
}

// WrittenJSON returns the result of a write that gives no rows.
func WrittenJSON(w *dialect.Written, withInsertID bool) []byte {
	buf := strconv.AppendInt(append(make([]byte, 0, 32), `{"count":`...), w.Count, 10)
	if withInsertID {
		buf, _ = value.AppendJSON(append(buf, `,"insert_id":`...), &w.InsertID) // an integer or null
	}
	return append(buf, '}')
}

// appendString quotes a name, in which bytes that are not UTF-8 are replaced.
func appendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s)
	return dst
}
