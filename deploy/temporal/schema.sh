#!/bin/sh
# Creates Temporal's two databases, or brings them up to the version of temporal-sql-tool. It is safe to run again.
# That tool reads SQL_HOST, SQL_PORT, SQL_USER, SQL_PASSWORD, SQL_TLS and SQL_TLS_CA_FILE itself, as config.yaml does.
set -eu
: "${SQL_HOST:?}" "${SQL_USER:?}"
export SQL_PLUGIN=postgres12 SQL_PORT="${SQL_PORT:-5432}"

prepare() {
	temporal-sql-tool --database "$1" create-database
	temporal-sql-tool --database "$1" setup-schema --version 0.0
	temporal-sql-tool --database "$1" update-schema --schema-name "postgresql/v12/$2"
}
prepare temporal temporal
prepare temporal_visibility visibility
