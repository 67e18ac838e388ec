#!/bin/bash
# usage: symbols.sh LIBRARY INCLUDE_DIRECTORY
# The library exports exactly what symbols.txt lists, which is exactly what the public headers declare.
set -euo pipefail
export LC_ALL=C
listed=$(dirname "$0")/symbols.txt

exported() { nm --dynamic --defined-only --format=just-symbols "$1" | sort; }

declared() {
  find "$1" -name '*.h' -exec cat {} + | tr '\n' ' ' |
    grep -oP '(?<!define )ABELE_API\b[^;(]*?\K\babele_\w+(?=\()' | sort
}

if ! diff "$listed" <(exported "$1"); then
  echo "The exported symbols have changed. A released one (<) must stay; add a new one (>) to $listed."
  exit 1
fi
if ! diff "$listed" <(declared "$2"); then
  echo "A symbol is exported but not declared (<), or declared but not exported (>)."
  exit 1
fi
