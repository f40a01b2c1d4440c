package central

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"

	"weir/ingest/connect"
)

// The server's error numbers that weir acts on.
const (
	databaseDenied   = 1044
	loginDenied      = 1045
	unknownDatabase  = 1049
	tableDenied      = 1142
	noSuchTable      = 1146
	lockTimeout      = 1205
	privilegeDenied  = 1227
	triggerExists    = 1359
	valueTooLong     = 1406
	binlogNeedsSuper = 1419
	insecureRefused  = 3159
)

// errQuery marks a failure that lies in the configured query.
var errQuery = errors.New("central.query")

func isServerError(err error, numbers ...uint16) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, e.Number)
}

// explain puts a failure into words, with what to do about it.
func (c Config) explain(err error) (cause, remedy string) {
	switch {
	case isServerError(err, loginDenied):
		return "the server refused the login (" + err.Error() + ")", "check the user and password in central.dsn, and whether the account needs a tls block"
	case isServerError(err, insecureRefused):
		return "the server accepts only TLS", "add a tls block under central"
	case isServerError(err, databaseDenied, tableDenied):
		return err.Error(), "check the name and this account's grants: a gateway needs SELECT, and `weir central` needs to write"
	case isServerError(err, unknownDatabase):
		return err.Error(), "create the database, or correct its name in central.dsn"
	case isServerError(err, lockTimeout):
		return err.Error(), "end the session that holds the lock"
	case isServerError(err, valueTooLong):
		return err.Error(), "shorten it: an entry may have 380 characters, and a list of gateways 255"
	case errors.Is(err, mysql.ErrNoTLS):
		return "the server does not offer TLS", "turn it on there, or remove the tls block under central"
	case errors.Is(err, mysql.ErrInvalidConn), errors.Is(err, driver.ErrBadConn):
		return fmt.Sprintf("the connection was cut, or the server was silent for %s", c.timeout()),
			"check the server and the network, and whether the server needs a client certificate"
	}
	cause, remedy = connect.Explain(err)
	switch {
	case remedy != "":
	case errors.Is(err, errQuery):
		remedy = "correct central.query"
	case isServerError(err, noSuchTable):
		remedy = "run `weir central init`, or set central.query to read a table of your own"
	}
	return cause, remedy
}

// explained is explain as an error, for a command.
func (c Config) explained(err error) error {
	if err == nil {
		return nil
	}
	if cause, remedy := c.explain(err); remedy != "" {
		return fmt.Errorf("%s: %s; %s", c.address(), cause, remedy)
	}
	return err
}
