package capfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // time_zone must work on a host with no zone files
	"unicode/utf8"

	"github.com/onprest-go/onprest/dialect"
	"github.com/onprest-go/onprest/internal/yamltree"
)

// maxConnections is far above what any server takes, and keeps slot counts in an int32.
const maxConnections = 1_000_000

// builtinDrivers are also the names of their packages under dialect.
var builtinDrivers = []string{"postgres", "mysql", "sqlserver", "oracle", "sqlite"}

var driverAliases = map[string]string{
	"postgresql": "postgres", "pg": "postgres", "pgx": "postgres",
	"mariadb": "mysql", "mssql": "sqlserver", "sqlite3": "sqlite",
}

var sourceName = regexp.MustCompile(`^[\pL\pN_.-]+$`)

// declaredSource is what a capability needs to know of a source, sound or not.
type declaredSource struct {
	// source is nil if it cannot be connected to as written.
	source *Source
	// engines holds the source's engine: none if its driver is wrong, and all
	// if, offline, the driver comes from the environment.
	engines []dialect.Traits
}

func (r *reader) readSources(top *mapping) {
	sources := top.child("sources", sourcesKeys)
	fields, ok := sources.entries("databases", "source")
	r.sourcesInDoubt = !ok || len(sources.refused) > 0
	if len(fields) == 0 && !r.sourcesInDoubt {
		r.report(sources.pos, "the file has no source; add one under sources.databases")
		r.sourcesInDoubt = true
	}
	if lacksSourceName(fields) {
		r.report(fields[0].Pos, "these keys need a source's name above them, as in sources.databases.primary")
		r.sourcesInDoubt = true
		return
	}
	for _, f := range fields {
		if !sourceName.MatchString(f.Key) || utf8.RuneCountInString(f.Key) > 64 {
			r.report(f.Pos, "this cannot be a source's name; use at most 64 letters, digits, _, - and .")
			r.sourcesInDoubt = true
			continue
		}
		r.subject = "source " + f.Key
		declared := r.readSource(f)
		r.subject = ""
		r.sources[f.Key] = declared
		r.sourceNames = append(r.sourceNames, f.Key)
		if declared.source != nil {
			r.file.Sources = append(r.file.Sources, declared.source)
		}
	}
	r.checkHostNames(sources.pos)
}

// checkHostNames holds the names that the host gave to those of the file.
func (r *reader) checkHostNames(pos Pos) {
	if r.sourcesInDoubt {
		return
	}
	names := slices.Concat(r.HostPools, r.Resolvers)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if _, ok := r.sources[name]; !ok {
			r.report(pos, "Config.Sources names %q, which is no source of this file%s", shorten(name), yamltree.SuggestOrList(name, r.sourceNames))
		}
	}
}

func lacksSourceName(fields []yamltree.Field) bool {
	return slices.ContainsFunc(fields, func(f yamltree.Field) bool {
		return f.Key == "driver" && f.Value.Kind == yamltree.String
	})
}

func (r *reader) readSource(f yamltree.Field) declaredSource {
	before := len(r.problems)
	m := r.open(nil, sourceKeys, f.Pos, f.Value)
	s := &Source{Name: f.Key, Pos: f.Pos}
	var declared declaredSource

	driver := m.scalar("driver")
	engine, known := r.findEngine(m, driver)
	switch {
	case known:
		s.Driver, declared.engines = engine.Driver, []dialect.Traits{engine}
		m.forbidForeignKeys(engine)
		if engine.Port == 0 && slices.Contains(r.Resolvers, s.Name) {
			r.report(f.Pos, "%s has no logins, so Source.Credentials would keep no callers apart; remove it", engine.Driver)
		}
	case driver.given && !driver.known && r.Offline:
		declared.engines = r.Engines
	}

	s.Connect.TimeZone = r.timeZone(m.scalar("time_zone"))
	s.Connect.FoundRows = m.boolean("found_rows", false)
	r.readSettings(m, s)

	hosted := slices.Contains(r.HostPools, s.Name)
	if hosted && !r.Offline {
		// The keys are there for the command, so what they name need not exist here.
		r.Offline = true
		defer func() { r.Offline = false }()
	}
	r.readConnection(m, engine, s)
	pool := m.child("pool", poolKeys)
	if len(r.problems) == before {
		declared.source = s
	}
	if r.Offline {
		s.Connect = dialect.Source{TimeZone: s.Connect.TimeZone, Settings: s.Connect.Settings, FoundRows: hosted && s.Connect.FoundRows}
	}
	// A wrong pool size does not stand in the way of checking the statements.
	s.Pool = readPool(pool)
	return declared
}

// readConnection reads the keys that say how to connect. engine is zero if it is not known.
func (r *reader) readConnection(m *mapping, engine dialect.Traits, s *Source) {
	s.Connect.Pooler = m.boolean("pooler", false)
	if r.Offline && !slices.ContainsFunc(connectionKeys, m.has) {
		return
	}
	s.Connect.Instance = m.scalar("instance").text
	s.Connect.SID = m.scalar("sid").text
	r.readDatabaseFile(m, engine, &s.Connect)
	if engine.Driver == "" || engine.Port != 0 {
		r.readServer(m, engine, s)
	}
}

// orHostPool ends the mend for a source that does not say where its database is.
const orHostPool = ", or pass the service's own pool in Config.Sources"

func (r *reader) findEngine(m *mapping, driver scalar) (engine dialect.Traits, known bool) {
	drivers := slices.Clone(builtinDrivers)
	for _, e := range r.Engines {
		if driver.known && e.Driver == driver.text {
			return e, true
		}
		if !slices.Contains(drivers, e.Driver) {
			drivers = append(drivers, e.Driver)
		}
	}
	switch {
	case m.lacks("driver"):
		r.report(m.pos, "driver is missing; add one of %s", yamltree.OneOf(drivers))
	case !driver.known:
	case slices.Contains(builtinDrivers, driver.text):
		r.report(driver.pos, "the %s dialect is not loaded; add %[1]s.New() to Config.Dialects", driver.text)
	case driverAliases[driver.text] != "":
		r.report(driver.pos, "unknown driver; did you mean %q?", driverAliases[driver.text])
	default:
		r.report(driver.pos, "unknown driver%s", yamltree.SuggestOrList(driver.text, drivers))
	}
	return dialect.Traits{}, false
}

func (m *mapping) forbidForeignKeys(engine dialect.Traits) {
	for _, key := range engineKeys {
		if !slices.Contains(engine.Keys, key) {
			m.forbid(key, "a %s source takes no %s; remove it", engine.Driver, key)
		}
	}
	if engine.Port == 0 {
		for _, key := range serverKeys {
			m.forbid(key, "%s has no server, so it takes no %s; remove it", engine.Driver, key)
		}
	}
}

func readPool(m *mapping) Pool {
	before := len(m.r.problems)
	maxOpen := m.scalar("max_open")
	p := Pool{MaxOpen: int(m.r.count(maxOpen, 16, maxConnections))}
	maxOpenKnown := len(m.r.problems) == before && (maxOpen.known || m.lacks("max_open"))

	p.MaxIdle = int(m.count("max_idle", int64(p.MaxOpen), maxConnections))
	if p.MaxIdle > p.MaxOpen && maxOpenKnown {
		m.r.report(m.node("max_idle").Pos, "max_idle is above max_open (%d); lower it, or raise max_open", p.MaxOpen)
	}
	p.MaxIdle = min(p.MaxIdle, p.MaxOpen)
	p.MaxLifetime = m.duration("max_lifetime", 30*time.Minute)
	p.MaxIdleTime = m.duration("max_idle_time", 5*time.Minute)
	return p
}

var (
	offsetForm = regexp.MustCompile(`^([+-])(0[0-9]|1[0-4]):([0-5][0-9])$`)
	// zoneForm keeps out the other files of a zone folder, such as localtime.
	zoneForm = regexp.MustCompile(`^[A-Z][A-Za-z0-9_+-]*(/[A-Z][A-Za-z0-9_+-]*)*$`)
)

func (r *reader) timeZone(v scalar) *time.Location {
	if !v.known {
		return nil
	}
	if strings.EqualFold(v.text, "UTC") {
		return time.UTC
	}
	if parts := offsetForm.FindStringSubmatch(v.text); parts != nil {
		hours, _ := strconv.Atoi(parts[2])
		minutes, _ := strconv.Atoi(parts[3])
		seconds := hours*3600 + minutes*60
		if parts[1] == "-" {
			seconds = -seconds
		}
		return time.FixedZone(v.text, seconds)
	}
	const mend = "write an IANA name such as Europe/Berlin, UTC, or an offset such as +05:30"
	if strings.EqualFold(v.text, "Local") || strings.EqualFold(v.text, "localtime") {
		r.report(v.pos, "time_zone cannot be Local, which would make results depend on the host; %s", mend)
		return nil
	}
	if zoneForm.MatchString(v.text) {
		if zone, err := time.LoadLocation(v.text); err == nil {
			return zone
		}
	}
	r.report(v.pos, "unknown time_zone; %s", mend)
	return nil
}
