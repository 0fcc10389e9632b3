// Package database reads queries and writes tables, through database/sql.
//
// A [DB] says where a database is, and a connection (connection.go) is one use of it. A [Source]
// (source.go) is a query, whose text is checked in query.go and whose values become vectors in rows.go and decode.go.
// A [Sink] (sink.go) keeps a job's rows and then writes them in one transaction (load.go, encode.go).
// adapt.go refuses the values that a column would round.
//
// What differs between products is behind [dialect]: postgres.go, mysql.go, sqlite.go, and generic.go
// for any other driver. pgx.go and pgx_values.go are the faster way through PostgreSQL's own protocol.
package database

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// A dialect is what is particular to one product.
type dialect interface {
	// watch is called on each new connection, to arrange that its end stops its statement on the server.
	watch(c *connection) error
	// begin starts a transaction, which closing the connection rolls back.
	begin(c *connection, readOnly bool) error

	syntax() syntax
	// argument adapts a value that is bound to a query.
	argument(value any) any
	// describe gives the types that a column of a result may have.
	describe(t *sql.ColumnType) field
	// noSuchTable reports whether a query failed for want of its table.
	noSuchTable(err error) bool

	// declare gives the SQL type of a new column.
	declare(t *column.Type, values *survey) string
	// encode gives value i of v, which is present, as the driver is to send it to a column.
	encode(v *column.Vector, i int, to *field) (any, error)
	// checkChange refuses to change a table, or to empty it, if that could not be undone or would reach other tables.
	checkChange(c *connection, table tableName, empties bool) error
	// isPlain reports whether a table has no key, index or trigger, which a new one would lack.
	isPlain(c *connection, table tableName) (bool, error)
}

// A use is what a connection is for.
type use int

const (
	describing use = iota
	reading
	writing
)

// A DB is a database. It holds nothing open, and nothing that it prints or fails with holds a password.
type DB struct {
	name    string
	dialect dialect
	// Either the user's pool is borrowed, or connector makes one for each use.
	borrowed  *sql.DB
	connector func(use) (driver.Connector, error)
	file      string // of SQLite
	password  string // of its URL
}

func (db *DB) String() string { return db.name }

// Password returns the one in the database's URL, or "", and the environment's variable that could give it instead.
func (db *DB) Password() (password, variable string) {
	if _, isMySQL := db.dialect.(mySQL); isMySQL {
		return db.password, "MYSQL_PWD"
	}
	return db.password, "PGPASSWORD"
}

const wantDatabase = "want a *sql.DB, a postgres:// or mysql:// URL, or the path of a SQLite file"

// Of returns the database that a user has named.
func Of(db any) (*DB, error) {
	if pool, ok := db.(*sql.DB); ok && pool != nil {
		return borrow(pool), nil
	}
	if reflect.ValueOf(db).Kind() != reflect.String {
		return nil, fmt.Errorf("%s, not %T", wantDatabase, db)
	}
	address := strings.TrimSpace(reflect.ValueOf(db).String())
	scheme, _, isURL := strings.Cut(strings.ToLower(address), "://")
	switch {
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		return atURL(address, postgresAt)
	case isURL && (scheme == "mysql" || scheme == "mariadb"):
		return atURL(address, mysqlAt)
	case isURL && scheme != "file", looksLikeDSN(address), address == "": // these are not shown, since they may hold a password
		return nil, errors.New(wantDatabase + ": for any other address, pass what sql.Open gives")
	case address == ":memory:":
		return nil, errors.New(`":memory:" would be a new database each time: pass sql.Open("sqlite", ":memory:"), with SetMaxOpenConns(1)`)
	}
	at, err := vfs.Parse(address)
	if err != nil {
		return nil, err
	}
	if at.Scheme != "" {
		return nil, fmt.Errorf("%s: SQLite needs a regular file", at)
	}
	return sqliteAt(at), nil
}

func looksLikeDSN(address string) bool {
	for _, sign := range []string{"password", "pwd=", "host=", "dbname=", "@tcp", "@unix", "@/", "@("} {
		before, after, found := strings.Cut(strings.ToLower(address), sign)
		if found && (sign != "password" || strings.HasPrefix(strings.TrimSpace(after), "=")) && (sign[0] != '@' || !strings.HasPrefix(before, "/")) {
			return true
		}
	}
	return strings.Contains(address, "@") && strings.Index(address, ":") > 1 && !strings.HasPrefix(address, "file:")
}

func atURL(address string, open func(*url.URL) *DB) (*DB, error) {
	u, err := url.Parse(address)
	// An unescaped / ? or # in a password would push the rest of it into parts of the URL that are shown.
	if err != nil || strings.Contains(u.EscapedPath()+u.Fragment, "@") || u.Path == "" && u.Host != "" && strings.Contains(u.RawQuery, "@") {
		return nil, errors.New("the database's URL is not valid: if its password has signs such as @ / ? # or %, spell them as url.QueryEscape does")
	}
	if strings.Contains(u.User.Username(), ":") {
		return nil, errors.New("the database's URL is not valid: escape its user and its password, but not the colon between them")
	}
	if password, stated := u.User.Password(); stated && password == "" { // as in a saved script, which takes it from the environment
		u.User = url.User(u.User.Username())
	}
	password, _ := u.User.Password()
	password = cmp.Or(password, u.Query().Get("password"))
	db := open(u)
	db.password = password
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if name := u.User.Username(); name != "" {
		shown.User = url.User(name)
	}
	db.name = shown.String()
	return db, nil
}

// borrow tells the product from the package of the pool's driver.
func borrow(pool *sql.DB) *DB {
	t := reflect.TypeOf(pool.Driver())
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch from := t.PkgPath(); {
	case strings.Contains(from, "/pgx") || strings.HasSuffix(from, "/pq") || strings.HasSuffix(from, "/pgdriver"):
		return &DB{name: "PostgreSQL", dialect: postgres{}, borrowed: pool}
	case strings.Contains(from, "mysql"):
		return &DB{name: "MySQL", dialect: mySQL{}, borrowed: pool}
	case strings.Contains(from, "sqlite"):
		return &DB{name: "SQLite", dialect: sqlite{}, borrowed: pool}
	}
	return &DB{name: "*sql.DB", dialect: generic{}, borrowed: pool}
}
