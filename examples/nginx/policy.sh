#!/usr/bin/env bash
# Refuses every directive that isn't listed. `nginx -t` accepts `root /;` and `access_log ANY_FILE;`,
# and an `include` would bring in text that nobody verified.
set -euo pipefail
export LC_ALL=C

allowed='return|add_header|default_type|expires|proxy_pass|proxy_set_header|client_max_body_size'
allowed+='|allow|deny'
# No word can hold the end of a directive, or open a quote that the line doesn't close.
bare="([^[:space:];{}#\"'\\\\]|\\\\[^[:space:]])+"
quoted='"([^"\\]|\\.)*"'
words="([[:blank:]]+($bare|$quoted))+"
line="[[:blank:]]*(location${words}[[:blank:]]+\\{|\\}|($allowed)$words;)?([[:blank:]]*|[[:blank:]]+#.*)"

[[ -f routes.conf ]] || { echo "routes.conf is missing."; exit 1; }
if grep -anEvx -e "$line"$'\r?' -e '#.*' routes.conf; then
  echo "These lines are not allowed. Each line is one of: location ... { or } or DIRECTIVE ...;"
  echo "The directives are ${allowed//|/, }. Quote with double quotes."
  exit 1
fi
