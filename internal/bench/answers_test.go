package bench

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// runners check that one answer is whole, and then that each is as long as that one.
func (j *job) runners(b *testing.B, ways ...way) (runners []runner) {
	for _, w := range ways {
		var first bytes.Buffer
		if err := w.ask(&first); err != nil || !j.isWhole(first.Bytes(), w.rowMark) {
			b.Fatalf("%s gave %.300s (%v)", w.name, &first, err)
		}
		ask := func() error {
			var size counter
			err := w.ask(&size)
			if err == nil && int(size) != first.Len() {
				err = fmt.Errorf("an answer has %d bytes, and the first had %d", size, first.Len())
			}
			return err
		}
		runners = append(runners, runner{w.name, crowd(j.callers, ask)})
	}
	return runners
}

func (j *job) isWhole(answer []byte, rowMark string) bool {
	switch {
	case rowMark != "":
		return j.writes || bytes.Count(answer, []byte(rowMark)) >= j.count
	case j.isFile:
		return bytes.Count(answer, []byte("@example.com")) == j.count
	}
	return bytes.Contains(answer, fmt.Appendf(nil, `"count":%d}`, j.count)) || bytes.Contains(answer, fmt.Appendf(nil, `"count":%d,"rejected_count":0`, j.count))
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// content returns the cells of an answer, without the ways in which drivers differ:
// a zone that one attaches, and numbers and JSON that one gives as text.
func (j *job) content(b *testing.B, w way) (cells []any) {
	var answer bytes.Buffer
	add := func(cell any) {
		if text, isText := cell.(string); isText {
			cell = strings.TrimSuffix(text, "Z")
			_ = json.Unmarshal([]byte(text), &cell) // Other text stays as it is.
		}
		cells = append(cells, cell)
	}
	err := w.ask(&answer)
	if err == nil && j.isFile {
		var records [][]string
		records, err = csv.NewReader(&answer).ReadAll()
		for _, cell := range slices.Concat(records...) {
			add(cell)
		}
	} else if err == nil {
		var result struct{ Rows []map[string]any }
		err = json.Unmarshal(answer.Bytes(), &result)
		for _, row := range result.Rows {
			for _, name := range slices.Sorted(maps.Keys(row)) {
				add(row[name])
			}
		}
	}
	if err != nil || len(cells) < j.count {
		b.Fatalf("%s gave %d cells (%v)", w.name, len(cells), err)
	}
	return cells
}
