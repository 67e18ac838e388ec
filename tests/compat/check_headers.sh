#!/bin/sh
# check_headers.sh levels|alone COMPILER
#   levels: all headers and call_forms.cpp compile without a warning as C++11, 14, 17 and 20.
#   alone:  each header includes the others that it needs.
set -eu
mode=$1 compiler=$2
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$root/compat/include"
headers=$(find -- * -name '*.hpp')

compile() {
  "$compiler" -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wold-style-cast -Werror -I. -I"$root/include" "$@"
}

if [ "$mode" = levels ]; then
  # Real programs put one number in braces, which clang remarks on whatever the headers are.
  { echo '#ifdef __clang__'
    echo '#pragma clang diagnostic ignored "-Wbraced-scalar-init"'
    echo '#endif'
    printf '#include "%s"\n' "$root/tests/compat/call_forms.cpp" $headers; } >"$work/all.cpp"
  for level in 11 14 17 20; do
    compile -std=c++$level -fsyntax-only "$work/all.cpp"
  done
else
  # What nearly every header starts from is parsed once, since it would take most of the time.
  echo '#include <abele/compat/standard.hpp>' >"$work/standard.hpp"
  echo '#include <poplar/Graph.hpp>' >"$work/graph.hpp"
  case $compiler in *clang*) once=-fpch-instantiate-templates ;; *) once= ;; esac
  for base in standard graph; do
    compile -std=c++11 $once -x c++-header "$work/$base.hpp" -o "$work/$base.hpp.gch"
  done
  # The headers that include Graph.hpp, directly or through others.
  cp "$work/graph.hpp" "$work/above"
  for _ in 1 2 3; do
    grep -lFf "$work/above" $headers | sed 's/.*/#include <&>/' | cat "$work/graph.hpp" - >"$work/next"
    mv "$work/next" "$work/above"
  done
  for header in $headers; do
    if grep -qFf "$work/above" "$header"; then base=graph; else base=standard; fi
    echo "#include <$header>" | compile -std=c++11 -include "$work/$base.hpp" -fsyntax-only -x c++ -
  done
fi
