#!/usr/bin/env bash
# Replaces the live routes, which must still equal the file $1, with the file $2. If nginx is
# running, it reloads.
set -euo pipefail
PATH=$PATH:/usr/sbin

live=$(realpath "$PREFIX/routes.conf")
if ! cmp -s "$1" "$live"; then
  echo "$live has been edited since this run began. Start a new run." >&2
  exit 1
fi

# A rename within one folder is atomic, so nginx never reads half a file.
next=$(mktemp "$live.XXXXXX")
trap 'rm -f "$next"' EXIT
cp -p "$live" "$next"
cat "$2" >"$next"
sync "$next"
mv "$next" "$live"

if [[ -e $PREFIX/nginx.pid ]]; then
  nginx -e stderr -p "$(realpath "$PREFIX")" -c nginx.conf -s reload
fi
