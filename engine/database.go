package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/database"
	"github.com/sluice/sluice/engine/internal/spill"
)

// ReadDatabase returns the result of a query, which each job runs anew, in a read-only transaction.
// db is a *sql.DB, a postgres:// or mysql:// URL, or the path of a SQLite file. The query is in that
// database's dialect, and args are bound to its parameters: ?, or for PostgreSQL also $1.
func (e *Environment) ReadDatabase(db any, query string, args ...any) *DataSet {
	at, err := e.databaseOf(db)
	if err != nil {
		return e.failed(fmt.Errorf("ReadDatabase: %w", err))
	}
	return e.fromSource(database.NewSource(e.callContext(), at, query, args))
}

// WriteDatabase runs the job and writes its rows to a table, such as "sales" or "staging.sales", in one transaction.
// It creates the table, and needs Append or Overwrite if that exists. db is as for [Environment.ReadDatabase].
func (d *DataSet) WriteDatabase(db any, table string, options ...WriteOptions) error {
	o, err := oneOption(options)
	if err == nil && !reflect.DeepEqual(o, WriteOptions{Overwrite: o.Overwrite, Append: o.Append}) {
		err = errors.New("of the options, only Overwrite and Append apply to a table")
	}
	at, unknown := d.env.databaseOf(db)
	target := &database.Sink{DB: at, Table: table, Overwrite: o.Overwrite, Append: o.Append, NewSpace: d.env.newSpace}
	if err = firstError(err, unknown, target.Check()); err != nil {
		return firstError(d.Err(), fmt.Errorf("WriteDatabase: %w", err))
	}
	return d.write(target)
}

// databaseOf also tells a session of the password, by whatever way that has come into the address.
func (e *Environment) databaseOf(db any) (*database.DB, error) {
	at, err := database.Of(db)
	if keeper, keeps := e.currentHost().(host.Keeper); keeps && err == nil {
		keeper.Conceal(at.Password())
	}
	return at, err
}

// newSpace gives a sink its share of the environment's memory.
func (e *Environment) newSpace(ctx context.Context) *spill.Space {
	settings := e.jobSettings()
	return spill.NewSpace(ctx, settings.Budget, settings.Codecs)
}
