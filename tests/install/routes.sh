#!/bin/bash
# routes.sh BUILD_DIRECTORY CMAKE
# Installs, moves the prefix to a path with a space, and builds project/ by each route that a user may take.
set -eu
trap 'echo "line $LINENO failed" >&2' ERR
build=$1 cmake=$2
here=$(cd "$(dirname "$0")" && pwd)
checkout=$(cd "$here/../.." && pwd)
work=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$work"' EXIT
prefix="$work/moved prefix"
export ABELE_CACHE_DIR=$work/cache

"$cmake" --install "$build" --prefix "$work/first" >/dev/null
mv "$work/first" "$prefix"
cp -r "$here/project" "$work/project"
cd "$work/project"

same() { [ "$1" = "$2" ] || { echo "got '$1', expected '$2'" >&2; return 1; }; }

# Runs the two programs in the working directory.
programs_work() { rm -f saved.exe && ./save && same "$(./load)" "7 49 -1"; }

echo "nothing names where it came from"
same "$(grep -rlIF -e "$checkout" -e "$build" -e "$work/first" "$prefix")" ""
same "$(readelf -d "$prefix/bin/popc" "$prefix/lib/libabele.so" | grep -F "$build")" ""

for shell in bash dash zsh; do
  command -v $shell >/dev/null || continue
  echo "enable.sh in $shell"
  same "$(env -i PATH=/usr/bin:/bin CPATH=/a:/b "$(command -v $shell)" -euc 'cd "$1/share" && . abele/enable.sh &&
      PATH=/c:$PATH && . "$1/share/abele/enable.sh" && echo "$PATH|$CPATH|$LD_LIBRARY_PATH|$POPLAR_SDK_ENABLED" &&
      (set | grep -c "^abele_" || true)' - "$prefix")" \
    "$prefix/bin:/c:/usr/bin:/bin|$prefix/include:/a:/b|$prefix/lib|$prefix"$'\n0'
done

echo "find_package, with nothing sourced"
"$cmake" -S . -B found -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
"$cmake" --build found >/dev/null
(cd found && programs_work)

echo "FetchContent"
"$cmake" -S . -B fetched -DABELE_SOURCE="$checkout" \
  -DCMAKE_C_COMPILER_LAUNCHER="$here/reuse_objects.sh;$build" >/dev/null
"$cmake" --build fetched >/dev/null
(cd fetched && programs_work)

. "$prefix/share/abele/enable.sh"

echo "pkg-config, popc and the old string ABI"
eval "cc load.c -o load $(pkg-config --cflags --libs abele)"
popc codelets.cpp -o codelets.gp
c++ -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=0 -c save.cpp

echo "each library alone, and all together, before the objects"
all="poplar poputil popops poplin popnn poprand popfloat popsparse gcl gcl_ct pva pvti"
for libraries in $all "$all"; do
  c++ -Wl,--as-needed $(printf -- '-l%s ' $libraries) save.o -o save
done
programs_work
