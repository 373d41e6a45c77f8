#!/usr/bin/env bash
# Checks the page's shape and length, and reports every problem at once.
set -euo pipefail

status=0
problem() {
  echo "$1"
  status=1
}

[[ -s page.md ]] || { echo "Write the page to page.md."; exit 1; }
[[ $(head -n 1 page.md) == '# '* ]] || problem "The first line must be a title that starts with '# '."
grep -aqx '## Summary[[:space:]]*' page.md || problem "Add a '## Summary' section."
words=$(wc -w <page.md)
((words <= 300)) || problem "The page has $words words. The limit is 300."
! grep -an '<[^[:space:][:digit:]=]' page.md || problem "Remove the HTML from the lines above."
exit "$status"
