#!/usr/bin/env bash
# Gives the agent the sources. The checks get copies of their own, which the agent can't edit.
set -euo pipefail

cp -RL "$SOURCES" "$BELAY_STATE/sources"
cp -RL "$SITE" "$BELAY_STATE/site"
cp -R "$BELAY_STATE/sources" "$BELAY_WORK/sources"
if [[ -f $SITE/$PAGE ]]; then
  cp "$BELAY_STATE/site/$PAGE" "$BELAY_WORK/page.md"
fi

echo "The sources:"
(cd "$BELAY_WORK" && find sources -type f | sort)
echo "The site's pages:"
(cd "$SITE" && find . -name '*.md' | cut -c3- | sort)
