#!/usr/bin/env bash
# Puts the page on the site in one step, unless someone has changed it there since the run began.
set -euo pipefail

live=$SITE/$PAGE
before=$BELAY_STATE/site/$PAGE
if [[ -e $live || -e $before ]] && ! cmp -s "$before" "$live"; then
  echo "$live has changed since this run began. Start a new run." >&2
  exit 1
fi

next=$(mktemp "$live.XXXXXX")
trap 'rm -f "$next"' EXIT
cat "$BELAY_WORK/page.md" >"$next"
chmod 644 "$next"
sync "$next"
mv "$next" "$live"
echo "Published $live"
