package central

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"
)

// auditEvery is how often a table's contents are checksummed even though its revision stands still.
// That catches what no trigger sees, such as a table swapped in by RENAME or restored from a dump.
const auditEvery = 10 * time.Minute

// stamp tells whether a table has changed.
type stamp struct {
	present  bool
	hasRows  bool   // TRUNCATE fires no trigger
	revision int64  // 0 if the table has no triggers
	digest   string // of all its rows
}

// addressed is a row that is, or may be, for this gateway.
type addressed struct {
	cells
	gateways string
	rank     int
}

// reading is the server at one moment.
type reading struct {
	stamps [tableCount]stamp
	// changed marks the tables that differ from the reading before. Only their rows were read.
	changed [tableCount]bool
	rows    [tableCount][]addressed // the closest address last
	query   result
}

func (r *reading) differsFrom(last *reading) bool {
	return last == nil || slices.Contains(r.changed[:], true) || !r.query.equal(last.query)
}

// server is a read-only session with the central database.
type server struct {
	config    Config
	gateway   string
	db        *sql.DB
	conn      *sql.Conn
	auditedAt time.Time
}

// connect reads the password and certificates afresh, so they can be renewed without a restart.
func (s *server) connect(ctx context.Context) (err error) {
	if s.db, err = s.config.open(s.config.timeout()); err != nil {
		return err
	}
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return err
	}
	for _, statement := range []string{
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
		// A query that waits for a lock must give up before weir does, or they pile up on the server.
		fmt.Sprintf("SET SESSION autocommit = 1, lock_wait_timeout = %d", max(1, s.config.timeout()/2/time.Second)),
	} {
		if _, err := s.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) close() {
	if s.conn != nil {
		s.conn.Close()
	}
	if s.db != nil {
		s.db.Close()
	}
	s.db, s.conn = nil, nil
}

// read returns what differs from the last reading, taken from one snapshot, or nil if nothing does.
func (s *server) read(ctx context.Context, last *reading) (r *reading, err error) {
	if s.conn != nil {
		start := time.Now()
		if r, err = s.readIfChanged(ctx, last); err == nil {
			return r, nil
		}
		// An idle connection may have been closed long ago; only a new one's failure is news.
		if s.close(); time.Since(start) >= s.config.timeout() {
			return nil, err
		}
	}
	if err = s.connect(ctx); err == nil {
		r, err = s.readIfChanged(ctx, last)
	}
	if err != nil {
		s.close()
	}
	return r, err
}

func (s *server) readIfChanged(ctx context.Context, last *reading) (*reading, error) {
	audit := time.Since(s.auditedAt) > auditEvery
	if last != nil {
		glance, err := s.look(ctx, s.conn, last, audit)
		if err != nil {
			return nil, err
		}
		if !glance.differsFrom(last) {
			s.audited(audit)
			return nil, nil
		}
	}
	tx, err := s.conn.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing, and a lost connection shows at the next read
	r, err := s.look(ctx, tx, last, audit)
	if err != nil {
		return nil, err
	}
	for i, t := range tables {
		if r.changed[i] && r.stamps[i].hasRows {
			if err := s.readTable(ctx, tx, t, &r.stamps[i], &r.rows[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	s.audited(audit)
	return r, nil
}

func (s *server) audited(done bool) {
	if done {
		s.auditedAt = time.Now()
	}
}

// look runs the configured query and finds out which tables have changed, without reading them.
func (s *server) look(ctx context.Context, q querier, last *reading, audit bool) (*reading, error) {
	r := &reading{}
	err := readStamps(ctx, q, &r.stamps)
	if err != nil && (s.config.Query == "" || !isServerError(err, noSuchTable, tableDenied)) {
		return nil, err
	}
	for i, t := range tables {
		now := &r.stamps[i]
		if last == nil || now.present != last.stamps[i].present || now.hasRows != last.stamps[i].hasRows || now.revision != last.stamps[i].revision {
			r.changed[i] = true
			continue
		}
		now.digest = last.stamps[i].digest
		if now.hasRows && (audit || now.revision == 0) {
			if now.digest, err = t.digest(ctx, q); err != nil {
				return nil, err
			}
			r.changed[i] = now.digest != last.stamps[i].digest
		}
	}
	if s.config.Query != "" {
		if r.query, err = selectAll(ctx, q, s.config.Query); err != nil {
			return nil, fmt.Errorf("%w: %w", errQuery, err)
		}
	}
	return r, nil
}

func readStamps(ctx context.Context, q querier, stamps *[tableCount]stamp) error {
	var found int64
	columns, targets := []string{revisionOf("format") + " f"}, []any{&found}
	for i, t := range tables {
		columns = append(columns, revisionOf(t.name)+" r", "EXISTS (SELECT 1 FROM "+t.name+") e")
		targets = append(targets, &stamps[i].revision, &stamps[i].hasRows)
	}
	if err := q.QueryRowContext(ctx, "SELECT "+strings.Join(columns, ", ")).Scan(targets...); err != nil {
		return err
	}
	for i := range stamps {
		stamps[i].present = true
	}
	return refuseNewer(found)
}

// digest has the server checksum the table. CRC32 alone is linear, and could miss two values swapped.
func (t table) digest(ctx context.Context, q querier) (digest string, err error) {
	query := fmt.Sprintf("SELECT COALESCE(SUM(CRC32(SHA2(CONCAT_WS('\x1f', gateways, %s), 256))), 0) FROM %s", t.columns, t.name)
	err = q.QueryRowContext(ctx, query).Scan(&digest)
	return digest, err
}

// readTable reads the rows for this gateway, and no other's.
func (s *server) readTable(ctx context.Context, q querier, t table, stamp *stamp, rows *[]addressed) (err error) {
	if stamp.digest, err = t.digest(ctx, q); err != nil {
		return err
	}
	addresses, err := selectTexts(ctx, q, "SELECT DISTINCT gateways FROM "+t.name)
	if err != nil {
		return err
	}
	slices.SortFunc(addresses, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a, s.gateway), rank(b, s.gateway)), cmp.Compare(a, b))
	})
	for _, gateways := range addresses {
		closeness := rank(gateways, s.gateway)
		if closeness == notForUs {
			continue
		}
		found, err := selectAll(ctx, q, fmt.Sprintf("SELECT %s FROM %s WHERE gateways = ?", t.columns, t.name), gateways)
		if err != nil {
			return err
		}
		for _, row := range found.rows {
			*rows = append(*rows, addressed{row, gateways, closeness})
		}
	}
	return nil
}

// Check connects, reads everything once, and checks the columns of the query.
func (c Config) Check(ctx context.Context) error {
	s := server{config: c}
	defer s.close()
	r, err := s.read(ctx, nil)
	if err == nil && c.Query != "" {
		_, err = readColumns(r.query.columns)
	}
	return c.explained(err)
}
