package devserver

import (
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

// prepareDatabase makes the file and the namespace, where they are missing.
func prepareDatabase(options Options) (*config.SQL, error) {
	if _, err := os.Stat(options.Database); errors.Is(err, fs.ErrNotExist) {
		if err := createDatabase(options.Database); err != nil {
			return nil, err
		}
	}
	attributes := map[string]enums.IndexedValueType{}
	for _, name := range options.Attributes {
		attributes[name] = enums.INDEXED_VALUE_TYPE_KEYWORD
	}
	namespace, err := schema.NewNamespaceConfig(clusterName, options.Namespace, false, attributes)
	if err != nil {
		return nil, err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	database := connection(options.Database, map[string]string{"mode": "rw", "journal_mode": "wal", "synchronous": "full"})
	return database, schema.CreateNamespaces(database, namespace)
}

// createDatabase builds the schema under another name. That takes many
// statements, and a crash among them must not leave half a database in place.
func createDatabase(path string) error {
	draft := path + ".new"
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := schema.SetupSchema(connection(draft, map[string]string{"mode": "rwc", "journal_mode": "memory", "synchronous": "normal"})); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func connection(path string, attributes map[string]string) *config.SQL {
	// The plugin puts the name into a URI as it is.
	return &config.SQL{PluginName: sqlite.PluginName, DatabaseName: (&url.URL{Path: path}).EscapedPath(), ConnectAttributes: attributes}
}
