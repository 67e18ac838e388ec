#!/bin/bash
# usage: layers.sh SOURCE_DIRECTORY
# Holds every include to layers.txt, keeps the library's clients to its public headers, and C++ in compat/.
# No modules may include each other in a circle, where NAME.c and NAME.h are one module, and no folders.
set -euo pipefail
rules=$(dirname "$(realpath "$0")")/layers.txt

# Prints the faults of the tree in the current directory.
faults() {
  grep -rnE '^\s*#\s*include' src include compat mpi tools apps --include='*.[ch]' --include='*.[ch]pp' \
    --include='*.inc' --include='*.def' | awk '
    NR == FNR {
      if (/^#/) next
      for (i = 2; i <= NF; i++) {
        if (!($i in is_layer)) print "layers.txt: " $1 " uses " $i ", which does not come before it"
        may_use[$1, $i] = 1
      }
      is_layer[$1] = may_use[$1, $1] = 1
      next
    }
    match($0, /["<][^">]+[">]/) {
      split($0, place, ":"); split(place[1], from, "/")
      header = substr($0, RSTART + 1, RLENGTH - 2); split(header, to, "/")
      where = place[1] ":" place[2] ": "
      if (header ~ /\.\.\// && header !~ /^\.\.\/arch\//) print where "includes " header " by a relative path"
      else if (from[1] == "src" && !(from[2] in is_layer)) print where "its folder is not in layers.txt"
      else if (from[1] == "mpi" && (header == "cluster/transport.h" || to[1] == "base")) next
      else if (to[1] in is_layer && !(from[1] == "src" && (from[2], to[1]) in may_use))
        print where "may not include " header
      else if (from[1] != "compat" && header ~ /\.hpp$/) print where "may not include " header
    }' "$rules" -
  find src include mpi tools apps -name '*.[ch]pp' -printf '%p: C++ belongs in compat/\n'
}

# Prints the modules of the tree in the current directory that are in a circle.
circles() {
  grep -rE '^\s*#\s*include' src include compat ir mpi tools apps --include='*.[ch]' --include='*.[ch]pp' | awk '
    match($0, /["<][^">]+[">]/) {
      header = substr($0, RSTART + 1, RLENGTH - 2); sub(/\.[a-z]+$/, "", header)
      from = $0; sub(/\.[a-z]+:.*/, "", from); sub(/^(src|include|compat\/include|compat\/codelet)\//, "", from)
      folder = from; sub(/[^\/]*$/, "", folder)
      print from, (header !~ /\// && /include *"/ ? folder : "") header
    }' | { tsort 2>&1 >/dev/null || true; }
}

# Prints the folders of the tree in the current directory that are in a circle.
folder_circles() {
  grep -rE '^\s*#\s*include\s*"' src ir tools --include='*.[ch]' --include='*.inc' --include='*.def' |
    while IFS='":' read -r file _ header _; do
      for base in "${file%/*}" "${file%%/*}" src tools/common; do
        header_path=$base/$header
        [ ! -e "$header_path" ] || { echo "${file%/*} ${header_path%/*}" && break; }
      done
    done | sed -E 's,/[^/ ]+/\.\.,,g' | { tsort 2>&1 >/dev/null || true; }
}

# The same for the libraries of compat/include. Poplar's API forces one circle: an engine returns a pva::Report.
library_circles() {
  { grep -rE '^\s*#\s*include\s*<[^>]*/[^>]*\.hpp>' compat/include || true; } |
    sed -E '\,/poplar/Engine\.hpp:.*<pva/,d; s,^compat/include/([^/]*)/[^<]*<([^/]*)/.*,\1 \2,' |
    { tsort 2>&1 >/dev/null || true; }
}

found=$(cd "$1" && faults && circles && folder_circles && library_circles)
[ -z "$found" ] || { echo "$found"; exit 1; }

# Each kind of fault must be seen when it is there.
planted=$(mktemp -d)
trap 'rm -rf "$planted"' EXIT
cd "$planted"
mkdir -p src/{base,host,new} include compat ir mpi tools apps
echo '#include "graph/graph.h"' >src/host/sideways.c
echo '#include <tensor/block.h>' >src/base/upwards.c
echo '#include "base/error.h"' | tee src/new/unlisted.c src/host/sound.c tools/private.c >compat/private.hpp
echo '#include "../src/base/error.h"' >apps/relative.c
touch apps/misplaced.cpp
diff <(faults | cut -d: -f1 | sort) <(find * -type f ! -name sound.c | sort)

[ -z "$(circles)" ]
echo '#include "host/second.h"' >src/host/first.c
echo '#include "first.h"' >src/host/second.h
[[ $(circles) == *host/first* ]]

# Folders can be in a circle when no modules are.
for top in src/host ir tools; do
  mkdir -p $top/{left,right}
  touch $top/{left,right}/leaf.h
  prefix=$([ $top != src/host ] || echo host/)
  echo "#include \"${prefix}right/leaf.h\"" >$top/left/user.c
  [ -z "$(folder_circles)" ]
  echo "#include \"${prefix}left/leaf.h\"" >$top/right/user.c
  [[ $(folder_circles) == *$top/left* ]]
  rm $top/right/user.c
done

mkdir -p compat/include/{poplar,popops}
echo '#include <poplar/Leaf.hpp>' >compat/include/popops/User.hpp
[ -z "$(library_circles)" ]
echo '#include <popops/Leaf.hpp>' >compat/include/poplar/User.hpp
[[ $(library_circles) == *popops* ]]
