package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"reflect"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/onprest-go/onprest"
	"github.com/onprest-go/onprest/adapter/onpresthttp"
	"github.com/onprest-go/onprest/adapter/onprestmcp"
	"github.com/onprest-go/onprest/dialect/dialecttest"
)

// way is one way to ask for a job's answer.
type way struct {
	name string
	ask  func(answer io.Writer) error
	// rowMark is in each row that another program gives, whose answer has no count.
	rowMark string
}

// raceInterfaces times a job through Go, HTTP, MCP and the command.
func raceInterfaces(b *testing.B, j *job) {
	if j.workspace != "" {
		j.file.Workspace = func(context.Context) (fs.FS, error) { return os.DirFS(j.workspace), nil }
	}
	reg := dialecttest.Load(b, j.file)
	b.Run("go", func(b *testing.B) {
		ours, byHand := j.inGo(b, "onprest", reg), way{name: "sqlx", ask: func(w io.Writer) error { return j.byHand(b.Context(), w, j.input) }}
		if !j.writes && !reflect.DeepEqual(j.content(b, ours), j.content(b, byHand)) {
			b.Fatal("onprest and sqlx give different rows")
		}
		race(b, append(j.runners(b, ours, byHand), j.others...)...)
	})
	b.Run("http", func(b *testing.B) {
		j.race(b, j.throughHandler(b, "onprest", reg), j.overHTTP(b, "sqlx", listen(b, j.handlerByHand())))
	})
	b.Run("mcp", func(b *testing.B) {
		j.race(b, j.throughMCP(b, "onprest", reg), j.overMCP(b, "sqlx", listen(b, behindSDK(j.serverByHand()))))
	})
	if j.script != "" {
		b.Run("command", func(b *testing.B) { j.race(b, j.byCommand(b), j.byClient(b)) })
	}
}

func (j *job) race(b *testing.B, ways ...way) { race(b, j.runners(b, ways...)...) }

// crowd keeps so many callers at work, for 128 answers in all.
func crowd(callers int, ask func() error) func() error {
	if callers <= 1 {
		return ask
	}
	return func() error {
		var group errgroup.Group
		group.SetLimit(callers)
		for range 128 {
			group.Go(ask)
		}
		return group.Wait()
	}
}

func (j *job) throughHandler(b *testing.B, name string, reg *onprest.Registry) way {
	return j.overHTTP(b, name, listen(b, onpresthttp.Handler(reg, nil))+"/capabilities/"+j.capability)
}

func (j *job) throughMCP(b *testing.B, name string, reg *onprest.Registry) way {
	return j.overMCP(b, name, listen(b, mcpHandler(b, reg)))
}

// inGo uses a context that can be canceled, as a request's can.
func (j *job) inGo(b *testing.B, name string, reg *onprest.Registry) way {
	c, err := reg.Capability(j.capability)
	if err != nil {
		b.Fatal(err)
	}
	ctx, params := onprest.WithValue(b.Context(), tenantKey, tenant), j.input.params()
	return way{name: name, ask: func(w io.Writer) error {
		if j.isFile {
			_, err := c.WriteCSV(ctx, w, params)
			return err
		}
		res, err := c.Call(ctx, params)
		if err == nil {
			_, err = w.Write(res.JSON())
		}
		return err
	}}
}

func (j *job) handlerByHand() http.Handler {
	media := map[bool]string{false: "application/json", true: "text/csv"}[j.isFile]
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in input
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", media)
		if err := j.byHand(r.Context(), w, in); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
}

func mcpHandler(b *testing.B, reg *onprest.Registry) http.Handler {
	handler, err := onprestmcp.Handler(reg, nil)
	if err != nil {
		b.Fatal(err)
	}
	return handler
}

// serverByHand has a tool with no output schema, which spares the SDK checking the result.
func (j *job) serverByHand() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "by-hand"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: j.capability}, func(ctx context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
		var text bytes.Buffer
		err := j.byHand(ctx, &text, in)
		result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text.String()}}}
		if !j.isFile {
			result.StructuredContent = json.RawMessage(text.Bytes())
		}
		return result, nil, err
	})
	return server
}

func behindSDK(server *mcp.Server) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

// BenchmarkAddTools puts onprest's tools on the SDK's own server, as the one by hand is.
func BenchmarkAddTools(b *testing.B) {
	db := newOrders(b, "postgres")
	for _, rows := range sizes {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			j := readingOrders(b, db, rows)
			tools, err := onprestmcp.NewServer(dialecttest.Load(b, j.file))
			if err != nil {
				b.Fatal(err)
			}
			j.race(b, j.overMCP(b, "onprest", listen(b, behindSDK(tools))), j.overMCP(b, "sqlx", listen(b, behindSDK(j.serverByHand()))))
		})
	}
}
