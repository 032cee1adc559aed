package devserver

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
)

// retention is how long the history of a closed workflow is kept.
const retention = 30 * 24 * time.Hour

// createNamespace leaves alone one that exists.
func createNamespace(database *config.SQL, options Options) error {
	attributes := map[string]enums.IndexedValueType{}
	for _, name := range options.Attributes {
		attributes[name] = enums.INDEXED_VALUE_TYPE_KEYWORD
	}
	namespace, err := schema.NewNamespaceConfig(clusterName, options.Namespace, false, attributes)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	return schema.CreateNamespaces(database, namespace)
}

// openDatabase makes the database if it is missing.
func openDatabase(ctx context.Context, path string) (*config.SQL, error) {
	if path == "" {
		return createInMemory(ctx)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createDatabase(path); err != nil {
			return nil, err
		}
	}
	return connection(path, map[string]string{"mode": "rw", "journal_mode": "wal", "synchronous": "full"}), nil
}

// createDatabase builds the schema under another name. That takes many
// statements, and a crash among them must not leave half a database in place.
func createDatabase(path string) error {
	draft := path + ".new"
	// Histories hold user data and commands. SQLite gives its other files this one's mode.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	if err := schema.SetupSchema(connection(draft, map[string]string{"mode": "rwc", "journal_mode": "memory", "synchronous": "normal"})); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// createInMemory makes a database that lasts as long as the process. It has no indexes for listing
// workflows: it will hold few, and those are most of what a change to a workflow's status costs.
func createInMemory(ctx context.Context) (*config.SQL, error) {
	database := connection(rand.Text(), map[string]string{"mode": "memory", "cache": "shared"})
	// The plugin builds the schema when it first connects, and never disconnects.
	if err := schema.CreateNamespaces(database); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", "file:"+database.DatabaseName+"?mode=memory&cache=shared")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	const dropIndexes = `SELECT group_concat('DROP INDEX ' || name, ';') FROM pragma_index_list('executions_visibility') WHERE NOT "unique"`
	var script string
	if err := db.QueryRowContext(ctx, dropIndexes).Scan(&script); err != nil {
		return nil, err
	}
	_, err = db.ExecContext(ctx, script)
	return database, err
}

func connection(path string, attributes map[string]string) *config.SQL {
	// The plugin puts the name into a URI as it is.
	return &config.SQL{PluginName: sqlite.PluginName, DatabaseName: (&url.URL{Path: path}).EscapedPath(), ConnectAttributes: attributes}
}
