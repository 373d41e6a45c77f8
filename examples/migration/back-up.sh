#!/usr/bin/env bash
# Backs the database up, and prints its schema for the prompt. No row is shown to the model.
set -euo pipefail

database=$(realpath "${DATABASE:?}")
cd "$BELAY_STATE"
# Unlike cp, this gives a consistent copy while other programs write.
sqlite3 -init /dev/null -readonly "$database" '.timeout 10000' '.backup backup.db'
sqlite3 -init /dev/null backup.db .schema
