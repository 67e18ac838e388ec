#!/bin/bash
# packages.sh BUILD_DIRECTORY
# Makes the packages and looks inside. scripts/check-release goes on to install them.
set -euo pipefail
trap 'echo "line $LINENO failed" >&2' ERR
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d -t 'abele päckage XXXXXX')
trap 'rm -rf "$work"' EXIT
"$here/../../packaging/build" "$1" "$work"
cd "$work"

echo "the tarball runs where it lands, and each command has a page and a version"
mkdir unpacked && tar -C unpacked --strip-components=1 -xf abele-*.tar.gz
version=$(unpacked/bin/abele --version)
check() { # PROGRAM [SUBCOMMAND]
  [[ $("unpacked/bin/$1" ${2:-} --version) == *"${version#abele }"* ]]
  grep -q "^$1${2:+-$2} \\\\- [a-z]" "unpacked/share/man/man1/$1${2:+-$2}.1"
}
for program in $(ls unpacked/bin); do check "$program"; done
for subcommand in "$here"/../../tools/abele/*.c; do
  name=$(sed -n '/^const command /,$s/^ *\.name = "\(.*\)",/\1/p' "$subcommand")
  [ -z "$name" ] || check abele "$name"
done
grep -q 'ABELE_CACHE_LIMIT' unpacked/share/man/man1/abele-cache.1
grep -q 'University of Tennessee' unpacked/share/doc/abele/NOTICE
(. unpacked/share/abele/enable.sh && /usr/bin/python3 -B "$here/../../examples/stencil.py")

command -v dpkg-shlibdeps >/dev/null || exit 0
echo "the .deb needs a compiler but not MPI, and keeps general names to itself"
depends=$(dpkg-deb --field abele_*.deb Depends)
[[ $depends == *libjansson* && $depends == *clang-* && $depends == *libllvm* && $depends != *mpi* ]]
[[ $depends == *libdnnl* && $depends == *python3-numpy* ]]
dpkg-deb --extract abele_*.deb root
grep -q 'University of Tennessee' root/usr/share/doc/abele/copyright
PYTHONPATH=root/usr/lib/python3/dist-packages /usr/bin/python3 -B "$here/../../examples/stencil.py"
[ -z "$(find root -xtype l)" ]
[ -z "$(ls root/usr/include | grep -vE '^(abele|pop|ipu|gcl$|gccs$|pva$|pvti$)')" ]
c++ -fsyntax-only -isystem root/usr/include -include poplar/TileConstants.hpp "$here/project/codelets.cpp"
libraries=$(echo "$work"/root/usr/lib/*-linux-*)
cc -isystem root/usr/include "$here/project/load.c" -L"$libraries" -lpoplar -o load
root/usr/bin/abele cache >/dev/null
