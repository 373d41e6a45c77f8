#!/usr/bin/env bash
# Checks every link without a network. An outside address must come from the sources, so the model
# can't make one up.
set -euo pipefail
export LC_ALL=C

status=0
problem() {
  echo "$1"
  status=1
}

# Prints the outside addresses in the given files, less the punctuation that ends a sentence.
addresses() {
  { grep -Rahoi 'https\?://[^][:space:]<>()"]*' "$@" || true; } | sed 's/[.,;:!?]*$//'
}

# Prints the anchor of each heading in a file.
anchors() {
  sed -n 's/^#\{1,6\} \{1,\}//p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n\200-\377-'
}

if grep -anE '\]:|\]\(([^)]*[[:space:]]|[^)]*$|\))' page.md; then
  problem "Write the links in the lines above as [text](target), with no space in the target."
fi

known=$(addresses "$BELAY_STATE/sources")
while read -r target; do
  path=${target%%#*}
  file=$BELAY_STATE/site/$path
  [[ -n $path && $path != "$PAGE" ]] || file=page.md
  if [[ $target == *:* ]]; then
    grep -qxF -e "$target" <<<"$known" || problem "No source gives the address $target"
  elif [[ $path == /* || $path == *..* || ! -f $file ]]; then
    problem "The site has no page $path"
  elif [[ $target == *'#'* ]] && ! grep -qxF -e "${target#*#}" <(anchors "$file"); then
    problem "There is no heading for $target"
  fi
done < <({ grep -ao '](\([^)]*\))' page.md | sed 's/^](//; s/)$//' || true; addresses page.md; } | sort -u)
exit "$status"
