#!/usr/bin/env bash
# Restores the backup, if a commit whose outcome is unknown turns out to have changed the database.
set -euo pipefail

# A commit that failed has undone its own transaction, and the backup lacks the rows written since.
[[ $BELAY_COMMIT == unknown ]] || exit 0

database=$(realpath "${DATABASE:?}")
cd "$BELAY_STATE"
sqlite() { sqlite3 -init /dev/null -bail -cmd '.timeout 10000' "$@"; }
now=$(sqlite "$database" '.sha3sum --schema' 'PRAGMA user_version')
before=$(sqlite backup.db '.sha3sum --schema' 'PRAGMA user_version')
if [[ $now != "$before" ]]; then
  sqlite "$database" '.backup before-restore.db' '.restore backup.db'
  echo "Restored the backup. The database as it was just now is $BELAY_STATE/before-restore.db"
fi
