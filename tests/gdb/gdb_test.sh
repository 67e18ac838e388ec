#!/bin/bash
# usage: gdb_test.sh GDB DEBUGGED
# Does what docs/debugging.md says. Exits with 77, to be skipped, where gdb has no Python or may not trace.
set -euo pipefail
cd "$(dirname "$0")"
debug=("$1" -nx -batch -iex 'set debuginfod enabled off')
[[ $("${debug[@]}" -ex 'python print(6 * 7)' -ex run /bin/true 2>&1) == *42*"exited normally"* ]] || exit 77

line=$(grep -n 'stops here' scale.cpp | cut -d: -f1)
output=$(ABELE_CODELET_FLAGS="-g -O0" ABELE_THREADS=1 "${debug[@]}" -x ../../tools/gdb/abele-gdb.py \
  -ex "break scale.cpp:$line if \$abele_tile() == 2" -ex run -ex 'info vertex' -ex 'print *this' \
  -ex 'print rows[1][2]' -ex 'print rows.size()' -ex step "$2" 2>&1) || true

for expected in 'rows[y][0] *= factor;' "type 'Scale' in compute set 'scaling' on tile 2" \
  'offset = 1.25, factor = 1.5, rows = 2 rows = {{12, 13, 14}, {15, 16, 17}}' '$2 = 17' '$3 = 2' 'for (unsigned y = 0;'; do
  [[ $output == *"$expected"* ]] || { printf "gdb did not print '%s':\n%s\n" "$expected" "$output" && exit 1; }
done
