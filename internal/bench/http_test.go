package bench

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/onprest-go/onprest"
)

// listen serves h in this process, with the tenant in each request's context.
func listen(b *testing.B, h http.Handler) string {
	server := httptest.NewUnstartedServer(h)
	server.Config.BaseContext = func(net.Listener) context.Context { return onprest.WithValue(context.Background(), tenantKey, tenant) }
	server.Start()
	b.Cleanup(server.Close)
	return server.URL
}

func (j *job) overHTTP(b *testing.B, name, url string) way {
	accept := map[bool]string{false: "application/json", true: "text/csv"}[j.isFile]
	return requesting(b, name, http.MethodPost, url, j.input.json(), http.Header{"Accept": {accept}})
}

func (j *job) overMCP(b *testing.B, name, url string) way {
	return requestingMCP(b, name, url, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, j.capability, j.input.json()))
}

func requestingMCP(b *testing.B, name, url, method, params string) way {
	return requesting(b, name, http.MethodPost, url, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params),
		http.Header{"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-06-18"}})
}

// token is for onprest serve. The others ignore it.
const token = "benchmark"

var readBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func requesting(b *testing.B, name, method, url, body string, header http.Header) way {
	maps.Copy(header, http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}})
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	b.Cleanup(transport.CloseIdleConnections)
	return way{name: name, ask: func(answer io.Writer) error {
		req, err := http.NewRequestWithContext(b.Context(), method, url, strings.NewReader(body))
		if err != nil {
			return err
		}
		req.Header = header
		res, err := transport.RoundTrip(req)
		if err != nil {
			return err
		}
		defer res.Body.Close()
		buffer := readBuffers.Get().(*[256 << 10]byte)
		defer readBuffers.Put(buffer)
		if _, err = io.CopyBuffer(answer, res.Body, buffer[:]); err == nil && res.StatusCode != http.StatusOK {
			err = fmt.Errorf("status %s", res.Status)
		}
		return err
	}}
}
