package onprestmcp

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/onprest-go/onprest"
)

// direct answers a plain tools/call with the bytes that the call gave. The SDK
// would open a session for it and scan the result six times, which costs far more
// than the query. Whatever is at all unusual is left to the SDK, errors of protocol included.
type direct struct {
	tools map[string]*onprest.Capability
	// mirrored has the tools with an x-mcp-header, whose arguments the SDK holds to the headers.
	mirrored map[string]bool
	// closing ends a result of the sessionless protocol, which names its server.
	closing string
}

// sessionless is the first version in which each request says all about its client.
const sessionless = "2026-07-28"

func newDirect(reg *onprest.Registry) *direct {
	meta, _ := json.Marshal(map[string]*mcp.Implementation{mcp.MetaKeyServerInfo: identity(reg)}) // It holds only strings.
	d := &direct{tools: map[string]*onprest.Capability{}, mirrored: map[string]bool{}, closing: `,"resultType":"complete","_meta":` + string(meta)}
	for _, c := range reg.Capabilities() {
		d.tools[c.Name()], d.mirrored[c.Name()] = c, bytes.Contains(c.InputSchema(), []byte(`"x-mcp-header"`))
	}
	return d
}

type callMessage struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Meta      callMeta       `json:"_meta"`
	} `json:"params"`
}

type callMeta struct {
	Version      jsontext.Value `json:"io.modelcontextprotocol/protocolVersion"`
	Client       jsontext.Value `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
	// Others, such as a progress token or a trace's context, change nothing in the answer.
	Others map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // It does not know this option of json/v2.
}

var (
	knownMembersOnly = jsonv2.RejectUnknownMembers(true)
	plainID          = regexp.MustCompile(`^(?:\d{1,15}|".+")$`)
)

// serve reports whether it has answered.
func (d *direct) serve(w http.ResponseWriter, r *http.Request, body []byte) bool {
	// The SDK's complaint about a header would tell of the parameters before anyone is authorized.
	name := r.Header.Get("Mcp-Name")
	if !d.mirrored[name] || r.Header.Get("Mcp-Method") != "tools/call" || d.tools[name].Allowed(r.Context()) {
		return d.answer(w, r, body, "")
	}
	if !d.answer(w, r, body, name) {
		http.Error(w, "this caller may not make this call", http.StatusForbidden)
	}
	return true
}

// answer leaves a mirrored tool to the SDK, unless it is the one that the caller is refused.
func (d *direct) answer(w http.ResponseWriter, r *http.Request, body []byte, refused string) bool {
	var m callMessage
	if !isPlainPost(r) || jsonv2.Unmarshal(body, &m, knownMembersOnly) != nil {
		return false
	}
	c := d.tools[m.Params.Name]
	closing, ok := d.closingFor(r.Header, &m)
	if !ok || c == nil || d.mirrored[c.Name()] && c.Name() != refused || m.JSONRPC != "2.0" || m.Method != "tools/call" || !plainID.Match(m.ID) {
		return false
	}
	writeAnswer(w, m.ID, call(r.Context(), c, m.Params.Arguments), closing)
	return true
}

func isPlainPost(r *http.Request) bool {
	media, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	accept := strings.Join(r.Header["Accept"], ",")
	return r.Method == http.MethodPost && media == "application/json" && r.Header["Last-Event-Id"] == nil &&
		strings.Contains(accept, "application/json") && strings.Contains(accept, "text/event-stream")
}

// closingFor returns what the request's version adds to a result, if the request is as that version asks.
func (d *direct) closingFor(h http.Header, m *callMessage) (closing string, ok bool) {
	switch meta := &m.Params.Meta; h.Get("Mcp-Protocol-Version") {
	case "", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25":
		return "", meta.Version == nil
	case sessionless:
		return d.closing, string(meta.Version) == `"`+sessionless+`"` &&
			meta.Capabilities.Kind() == '{' && (meta.Client == nil || meta.Client.Kind() == '{') &&
			h.Get("Mcp-Method") == m.Method && h.Get("Mcp-Name") == m.Params.Name
	}
	return "", false
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// maxKeptBuffer keeps one huge result from pinning its memory.
const maxKeptBuffer = 8 << 20

func writeAnswer(w http.ResponseWriter, id []byte, a answer, closing string) {
	buffer := buffers.Get().(*[]byte)
	b := slices.Grow((*buffer)[:0], len(a.text)*9/4) // It is there twice, once with escapes.
	b = append(append(b, `{"jsonrpc":"2.0","id":`...), id...)
	b, _ = jsontext.AppendQuote(append(b, `,"result":{"content":[{"type":"text","text":`...), a.text) // It is UTF-8.
	b = append(b, "}]"...)
	if a.structured {
		b = append(append(b, `,"structuredContent":`...), a.text...)
	}
	if a.failure != nil {
		b = append(b, `,"isError":true`...)
	}
	b = append(append(b, closing...), "}}"...)
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Length", strconv.Itoa(len(b)))
	_, _ = w.Write(b) // If the client has gone, there is nobody to tell.
	if cap(b) <= maxKeptBuffer {
		*buffer = b
		buffers.Put(buffer)
	}
}
