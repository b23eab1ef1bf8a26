package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onprest-go/onprest"
)

func newDescribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe NAME",
		Short: "Show a capability's parameters, policy and columns",
		Long: `Show a capability's parameters, policy and columns, as the database reports them,
and an output block to paste into the file. With --go, print only the structs for a typed call.

For a new statement, write output: {data: {}} first.`,
		Example: `  onprest describe get_customer
  onprest describe get_customer --go`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("describe needs one capability's name; 'onprest list' shows them")
			}
			return nil
		},
	}
	cfg := newConfig(cmd)
	cmd.ValidArgsFunction = completeCapability(cfg, false)
	asGo := cmd.Flags().Bool("go", false, "print Go structs for onprest.Bind")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		reg, c, err := loadOne(ctx, cmd, *cfg, args[0])
		if missing, ok := errors.AsType[*onprest.Error](err); ok {
			return fmt.Errorf("%s: %s", args[0], missing.Message)
		} else if err != nil {
			return err
		}
		defer reg.Close()
		stop()
		text := describe(c)
		if *asGo {
			if text, err = goStructs(c); err != nil {
				return err
			}
		}
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

func describe(c *onprest.Capability) string {
	sections := []string{strings.TrimSpace(c.Name()+" ("+access(c)+")\n"+harmlessLines(c.Description())) + "\n"}
	add := func(title string, t table) {
		if t.rows != nil {
			sections = append(sections, title+"\n"+t.String())
		}
	}
	add("Parameters", parameterTable(c))
	add("Policy", policyTable(c))
	add("Columns", columnTable(c))
	if c.Columns() != nil {
		sections = append(sections, "To paste\n"+outputBlock(c))
	}
	for _, params := range c.Examples() {
		quoted := strings.ReplaceAll(harmlessJSON(string(params)), "'", `\u0027`)
		sections = append(sections, fmt.Sprintf("Example\nonprest call %s '%s'\n", c.Name(), quoted))
	}
	return strings.Join(sections, "\n")
}

// notRules are the keywords that have a column of their own, or that say too much for a table.
var notRules = []string{"type", "format", "description", "title", "$ref", "$defs", "$comment", "allOf", "anyOf", "oneOf", "properties", "required", "additionalProperties"}

func parameterTable(c *onprest.Capability) table {
	t := table{columns: []column{{name: "name"}, {name: "type"}, {name: "required"}, {name: "rules"}, {name: "description"}}}
	for _, p := range parametersOf(c) {
		var rules []string
		for _, m := range p.schema {
			if !slices.Contains(notRules, m.name) {
				rules = append(rules, m.name+": "+string(m.value))
			}
		}
		types, nullable := typesOf(p.schema)
		format, _ := textOf(p.schema.at("format"))
		kind := typeName(strings.Join(types, " or "), format)
		if nullable {
			kind += " or null"
		}
		t.rows = append(t.rows, []string{p.name, kind, yesOrNo(!p.optional), strings.Join(rules, ", "), summary(p.description)})
	}
	return t
}

func typeName(jsonType, format string) string {
	if format != "" {
		return cmp.Or(jsonType, "any") + " (" + format + ")"
	}
	return cmp.Or(jsonType, "any")
}

func yesOrNo(is bool) string {
	if is {
		return "yes"
	}
	return "no"
}

func policyTable(c *onprest.Capability) table {
	t, p := table{columns: []column{{name: "key"}, {name: "value"}}}, c.Policy()
	add := func(applies bool, key, format string, values ...any) {
		if applies {
			t.rows = append(t.rows, []string{key, fmt.Sprintf(format, values...)})
		}
	}
	add(true, "readonly", "%t", !c.Writes())
	add(true, "timeout", "%s", p.Timeout)
	add(p.ExpectOne, "expect", "one")
	add(c.GivesRows() && p.MaxRows > 0, "max_rows", "%d", p.MaxRows)
	add(p.MaxAffectedRows > 0, "max_affected_rows", "%d", p.MaxAffectedRows)
	add(true, "max_input_bytes", "%s", size(p.MaxInputBytes))
	add(true, "max_output_bytes", "%s", size(p.MaxOutputBytes))
	add(p.RateLimit.Requests > 0, "rate_limit", "%d per %s, burst %d", p.RateLimit.Requests, p.RateLimit.Per, p.RateLimit.Burst)
	add(p.MaxConcurrent > 0, "max_concurrent", "%d", p.MaxConcurrent)
	add(!c.Exposed(), "expose_in_openapi", "false")
	return t
}

// size spells a number of bytes as the file would.
func size(n int64) string {
	unit := ""
	for _, larger := range []string{"KB", "MB", "GB"} {
		if n%1024 == 0 {
			n, unit = n/1024, larger
		}
	}
	return strconv.FormatInt(n, 10) + unit
}

// sqliteTypes are what SQLite's usual type names stand for. Any of its columns may
// hold any value, so the library reports no type until the file declares one.
var sqliteTypes = map[string]string{
	"int": "integer", "integer": "integer", "bigint": "integer", "smallint": "integer", "tinyint": "integer",
	"text": "string", "varchar": "string", "nvarchar": "string", "char": "string", "clob": "string",
	"real": "number", "double": "number", "float": "number", "boolean": "boolean",
}

// columnsOf returns the columns of c, each with the type to declare for it.
func columnsOf(c *onprest.Capability) []onprest.Column {
	columns := c.Columns()
	if columns == nil { // A tool whose columns never change has them in its schema.
		for _, m := range objectOf(objectOf(c.OutputSchema()).at("properties", "rows", "items", "properties")) {
			types, nullable := typesOf(objectOf(m.value))
			columns = append(columns, onprest.Column{Name: m.name, Type: strings.Join(types, " or "), Nullable: nullable})
		}
	}
	for i := range columns {
		name, _, _ := strings.Cut(strings.ToLower(columns[i].DatabaseType), "(")
		columns[i].Type = cmp.Or(columns[i].Type, sqliteTypes[strings.TrimSpace(name)])
	}
	return columns
}

func columnTable(c *onprest.Capability) table {
	t := table{columns: []column{{name: "name"}, {name: "type"}, {name: "nullable"}, {name: "database type"}}}
	for _, col := range columnsOf(c) {
		t.rows = append(t.rows, []string{col.Name, typeName(col.Type, col.Format), yesOrNo(col.Nullable), col.DatabaseType})
	}
	return t
}

// plainKey matches the keys that YAML needs no quotes for. Go's escapes are all YAML's too.
var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func outputBlock(c *onprest.Capability) string {
	block := "output:\n"
	if c.CSVFilename() != "" {
		block += "  # beside the keys that offer " + harmless(c.CSVFilename()) + "\n"
	}
	block += "  items:\n    properties:\n"
	for _, col := range columnsOf(c) {
		var keywords []string
		if col.Type != "" {
			keywords = append(keywords, "type: "+col.Type)
		}
		if col.Format != "" {
			keywords = append(keywords, "format: "+col.Format)
		}
		if !col.Nullable {
			keywords = append(keywords, "nullable: false")
		}
		key := col.Name
		if !plainKey.MatchString(key) || slices.Contains([]string{"null", "true", "false"}, strings.ToLower(key)) {
			key = strconv.Quote(key)
		}
		block += fmt.Sprintf("      %s: {%s}\n", key, strings.Join(keywords, ", "))
	}
	return block
}
