package servertest

import (
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// MySQL is a real MariaDB server, or the MariaDB or MySQL server that WEIR_TEST_MYSQLD names.
// It takes seconds to start, so share one among subtests and give each a Database.
type MySQL struct {
	// Addr is its host:port.
	Addr string

	t         testing.TB
	command   []string
	log       string
	process   *exec.Cmd
	databases atomic.Int64
}

// StartMySQL runs a server whose root account has no password. Each option is a further argument for it.
func StartMySQL(t testing.TB, options ...string) *MySQL {
	t.Helper()
	program := Need(t, cmp.Or(os.Getenv("WEIR_TEST_MYSQLD"), "mariadbd"))
	me, err := user.Current()
	Must(t, err)
	dir, port := t.TempDir(), FreePort(t)
	common := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + filepath.Join(dir, "data"),
		"--innodb-buffer-pool-size=64M", "--innodb-flush-log-at-trx-commit=0"}
	m := &MySQL{Addr: loopback(port), t: t, log: filepath.Join(dir, "log")}
	m.command = append(append([]string{program}, common...), "--bind-address=127.0.0.1", fmt.Sprint("--port=", port),
		"--socket=socket", "--log-error="+m.log)
	if strings.Contains(output(t, program, "--version"), "MariaDB") {
		output(t, Need(t, "mariadb-install-db"), append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	} else {
		output(t, program, append(common, "--initialize-insecure")...)
		m.command = append(m.command, "--mysqlx=OFF")
	}
	m.command = append(m.command, options...)
	t.Cleanup(m.Kill)
	m.Start()
	return m
}

// MySQLTLS returns the options that offer TLS, and let an account demand a client certificate from ca.
func MySQLTLS(ca *CA) []string {
	return []string{"--ssl-ca=" + ca.Server.CA, "--ssl-cert=" + ca.Server.Cert, "--ssl-key=" + ca.Server.Key}
}

func output(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

// Start runs a stopped server again, on the same port and with the same data.
func (m *MySQL) Start() {
	m.t.Helper()
	m.process = exec.Command(m.command[0], m.command[1:]...)
	Must(m.t, m.process.Start())
	defer func() {
		if log, err := os.ReadFile(m.log); err == nil && m.t.Failed() {
			m.t.Logf("the server's log:\n%s", log)
		}
	}()
	db := m.open(m.t, "")
	defer db.Close()
	Eventually(m.t, "MySQL to answer", func() bool { return db.PingContext(m.t.Context()) == nil })
}

// Kill ends the server at once. It may lose its last second of commits.
func (m *MySQL) Kill() {
	if m.process == nil {
		return
	}
	Must(m.t, m.process.Process.Kill())
	_ = m.process.Wait() // reports the signal
	m.process = nil
}

// Database is a database on a test server.
type Database struct {
	// DB is connected as root, and takes several statements at once.
	DB *sql.DB
	// Name is the database's name, and DSN is root's way to it.
	Name, DSN string

	t testing.TB
}

// Database creates an empty database.
func (m *MySQL) Database(t testing.TB) *Database {
	t.Helper()
	name := fmt.Sprint("test", m.databases.Add(1))
	server := m.open(t, "")
	defer server.Close()
	_, err := server.ExecContext(t.Context(), "CREATE DATABASE "+name)
	Must(t, err)
	d := &Database{DB: m.open(t, name), Name: name, DSN: m.dsn(name), t: t}
	t.Cleanup(func() { d.DB.Close() })
	return d
}

// Exec runs statements, and ends the test if one fails.
func (d *Database) Exec(statements string, args ...any) {
	d.t.Helper()
	_, err := d.DB.ExecContext(d.t.Context(), statements, args...)
	Must(d.t, err)
}

func (m *MySQL) dsn(database string) string { return fmt.Sprintf("root@tcp(%s)/%s", m.Addr, database) }

func (m *MySQL) open(t testing.TB, database string) *sql.DB {
	t.Helper()
	config, err := mysql.ParseDSN(m.dsn(database))
	Must(t, err)
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	Must(t, err)
	return sql.OpenDB(connector)
}
