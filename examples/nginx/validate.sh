#!/usr/bin/env bash
# Runs `nginx -t` on a copy of the server's folder that has the new routes.
set -euo pipefail
PATH=$PATH:/usr/sbin

trial=$(mktemp -d)
trap 'rm -r "$trial"' EXIT
cp "$BELAY_STATE/nginx.conf" routes.conf "$trial"
# As root, nginx would give its temporary folders to another user, and the sandbox has none.
settings=
((EUID != 0)) || settings='user root;'
nginx -t -e stderr -p "$trial" -c nginx.conf -g "$settings"
