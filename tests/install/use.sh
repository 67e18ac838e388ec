#!/bin/bash
# use.sh
# Uses whichever Abele the environment has, as a newcomer would, in a new directory with an awkward name.
set -euo pipefail
trap 'echo "$0: line $LINENO failed" >&2' ERR
work=$(mktemp -d -t 'abele usé XXXXXX')
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "$0")/project" "$work"
cd "$work/project"

programs_work() { rm -f saved.exe && ./save && [ "$(./load)" = "7 49 -1" ]; }

abele doctor

echo "the compilers alone"
popc codelets.cpp -o codelets.gp
g++ save.cpp -lpoplar -o save
cc load.c -labele -o load
programs_work
abele run saved.exe --output values=values.npy
echo '#include <poplar/Vertex.hpp>
#include <poplar/TileConstants.hpp>' | g++ -fsyntax-only -x c++ -

echo "pkg-config"
eval "cc load.c -o load $(pkg-config --cflags --libs abele)"
programs_work

echo "find_package"
rm codelets.gp # or CMake would take it for a source
cmake -S . -B found >/dev/null
cmake --build found >/dev/null
(cd found && programs_work)

echo "manual pages and versions"
version=$(pkg-config --modversion abele)
for program in "$(dirname "$(readlink -f "$(command -v abele)")")"/*; do
  [[ $("${program##*/}" --version) == *"$version"* ]]
  [[ $(man "${program##*/}") == *SYNOPSIS* ]]
done
abele cache clear
