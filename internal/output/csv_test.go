package output

import (
	"bytes"
	"encoding/csv"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/capfile"
	"github.com/onprest-go/onprest/internal/testseed"
	"github.com/onprest-go/onprest/internal/value"
)

func TestMain(m *testing.M) {
	testseed.Fix(300)
	m.Run()
}

// A reader that takes only an unquoted null_text for NULL gets every cell back.
func TestCSVRoundTrips(t *testing.T) {
	pieces := []string{"NULL", "a", "é", `"`, ",", ";", " ", "\n", "\r.", "=", `\.`, strings.Repeat("long", 6000)}
	cell := rapid.Ptr(rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3), func(s []string) string { return strings.Join(s, "") }), true)
	rapid.Check(t, func(t *rapid.T) {
		real := []dialect.Column{{Name: "a", Kind: dialect.Text}, {Name: "b", Kind: dialect.Text}}[:rapid.IntRange(1, 2).Draw(t, "width")]
		nullText := rapid.SampledFrom([]string{"NULL", ""}[:len(real)]).Draw(t, "null_text")
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, len(real), len(real)), 0, 20).Draw(t, "rows")

		var file bytes.Buffer
		w := NewCSV(&capfile.CSVFile{NullText: nullText}, 1<<30, func(chunk []byte) error {
			_, err := file.Write(chunk)
			return err
		})
		defer w.Release()
		shape, _ := NewShape(capfile.Output{}, real, nil)
		errs := []error{w.Start(shape), w.Start(shape)} // as when a read is tried again
		for _, row := range rows {
			values := make([]dialect.Value, len(row))
			for i, text := range row {
				if text != nil {
					values[i] = value.Text(*text)
				}
			}
			errs = append(errs, w.Row(values))
		}
		if err := errors.Join(append(errs, w.Finish(0, false), w.Flush())...); err != nil {
			t.Fatal(err)
		}

		lines, reader := strings.Split(file.String(), "\n"), csv.NewReader(&file)
		if header, err := reader.Read(); err != nil || header[0] != "a" {
			t.Fatalf("the header is %q, %v", header, err)
		}
		for _, row := range rows {
			record, err := reader.Read()
			if err != nil {
				t.Fatal(err)
			}
			for i, want := range row {
				line, column := reader.FieldPos(i)
				isNull := record[i] == nullText && lines[line-1][column-1] != '"'
				if isNull != (want == nil) || want != nil && record[i] != *want {
					t.Fatalf("got %q (NULL: %t), want %v", record[i], isNull, want)
				}
			}
		}
		if extra, _ := reader.Read(); extra != nil {
			t.Fatalf("a further row: %q", extra)
		}
	})
}
