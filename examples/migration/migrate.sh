#!/usr/bin/env bash
# Applies migration.sql to the database $1 in one transaction, which is committed only if no row is
# lost. The dry run and the real one are the same, so rows written since the backup are guarded too.
set -euo pipefail

fail() {
  echo "$1" >&2
  exit 1
}

[[ -f $1 ]] || fail "$1 is missing."
migration=$BELAY_WORK/migration.sql
[[ -s $migration ]] || fail "Write the migration to migration.sql."
(($(wc -c <"$migration") <= 100000)) || fail "migration.sql may be 100,000 bytes at most."
sql=$(tr -d '\0' <"$migration")
# A pragma can turn off the journal that undoes a failed transaction.
if grep -Evix 'pragma user_version *= *[0-9]+;[[:space:]]*' <<<"$sql" | grep -iw pragma; then
  fail "Remove the word PRAGMA, except from a line that is only: PRAGMA user_version = N;"
fi

# -safe refuses ATTACH, extensions and the functions that read or write files.
sqlite=(sqlite3 -init /dev/null -safe -bail -cmd '.timeout 10000' "$1")
# The migration can't tamper with what it can't name.
own=guard_$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')

# Prints the statement $1 for each table, with its name, its key and its name as a string filled in.
for_each_table() {
  "${sqlite[@]}" "
    SELECT replace(replace(replace('$1', '@table', format('%w', name)), '@label', quote(name)),
      '@key', coalesce(
        (SELECT group_concat(format('\"%w\"', name)) FROM pragma_table_info(t.name) WHERE pk), 1))
    FROM pragma_table_list AS t
    WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*'"
}
remember=$(for_each_table "CREATE TEMP TABLE \"$own @table\" AS SELECT @key FROM main.\"@table\";")
compare=$(for_each_table "
  INSERT INTO $own SELECT ''Rows would be lost from '' || @label
  WHERE (SELECT count(*) FROM \"$own @table\") > (SELECT count(*) FROM main.\"@table\")
  OR EXISTS (SELECT * FROM \"$own @table\" EXCEPT SELECT @key FROM main.\"@table\");")

# sqlite3 quits at an error without rolling back. The next write does that, and is undone too.
recover() {
  "${sqlite[@]}" 'BEGIN IMMEDIATE; PRAGMA user_version = 0; ROLLBACK;' || true
  exit 1
}

# An argument that starts with a space is SQL alone, never a dot-command or an option. If the
# migration ends the transaction, RELEASE fails.
"${sqlite[@]}" \
  "BEGIN IMMEDIATE; $remember
   CREATE TEMP TABLE $own (problem NOT NULL);
   CREATE TEMP TABLE ${own}_orphans AS SELECT count(*) AS n FROM pragma_foreign_key_check;
   SAVEPOINT do_not_commit_$own;" \
  " $sql" \
  "RELEASE do_not_commit_$own; $compare
   INSERT INTO $own SELECT 'Foreign keys would be broken' FROM ${own}_orphans
   WHERE n < (SELECT count(*) FROM pragma_foreign_key_check);
   SELECT problem FROM $own;
   INSERT INTO $own SELECT NULL FROM $own; -- Fails if there is a problem.
   COMMIT;" || recover
