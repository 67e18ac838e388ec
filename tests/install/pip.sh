#!/bin/bash
# pip.sh PYTHON [BUILD_DIRECTORY]
# Has pip make a wheel from a git URL of the last commit, installs it in a new environment and runs a stencil there.
# Without a build directory to reuse, pip compiles everything.
set -euo pipefail
trap 'echo "$0: line $LINENO failed" >&2' ERR
sources=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d -t 'abele pïp XXXXXX')
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH LD_LIBRARY_PATH

origin=git+file://${sources// /%20}
[ -e "$sources/.git" ] || origin=$sources
ABELE_BUILD_DIR=${2:-} "$1" -m pip wheel --quiet --no-index --no-deps --no-build-isolation --no-cache-dir "$origin"
"$1" -m venv --system-site-packages --without-pip environment
environment/bin/python -m pip install --quiet --no-index abele-*-py3-none-linux_*.whl

# With an empty cache the codelet has to be compiled, so the wheel's abele-ir is needed.
ABELE_CACHE_DIR=$work/cache environment/bin/python "$sources/examples/stencil.py"
environment/bin/python -c 'import abele; print(open("/proc/self/maps").read())' | grep "$work/.*/libabele.so" >/dev/null
ls environment/lib/*/site-packages/abele/py.typed >/dev/null
grep -q 'University of Tennessee' environment/lib/*/site-packages/abele/NOTICE
