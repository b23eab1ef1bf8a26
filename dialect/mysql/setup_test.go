package mysql_test

import (
	"testing"

	"github.com/onprest-go/onprest/internal/testserver"
)

const oneChanged = `{"count":1}`

func newDatabase(t *testing.T, engine string) *testserver.Database {
	t.Helper()
	return testserver.Shared(t, testserver.Engine(engine)).NewDatabase(t)
}

// TestOwnServer holds the tests that change or restart a server, so that each engine starts only one.
func TestOwnServer(t *testing.T) {
	onBoth(t, func(t *testing.T, engine string) {
		server := testserver.Start(t, testserver.Engine(engine), testserver.Options{Env: []string{"TZ=EST5EDT,M3.2.0,M11.1.0"}})
		t.Run("Globals", func(t *testing.T) { testGlobals(t, server) })
		t.Run("SystemZone", func(t *testing.T) { testSystemZone(t, server.NewDatabase(t)) })
		t.Run("WarningsOff", func(t *testing.T) { testWarningsOff(t, server.NewDatabase(t)) })
		t.Run("KillOnAnotherServer", func(t *testing.T) { testKillOnAnotherServer(t, newDatabase(t, engine), server) })
		t.Run("KillAfterRestart", func(t *testing.T) { testKillAfterRestart(t, server.NewDatabase(t)) })
	})
}
