#!/bin/bash
# gccs' CMake modules give each enabled variant its test, with the right command.
set -euo pipefail
trap 'echo "line $LINENO failed" >&2' ERR
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake -S "$here/project" -B "$work" -DGCCS_CMAKE_DIR="$here/../../cmake/gccs" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >/dev/null
cmake --build "$work" >/dev/null
grep -q -- '-DTEST_WITH_TARGET.*-Wall.*-DCOMMON' "$work/compile_commands.json"
tests=$(ctest --test-dir "$work" -N -V | tr -d '"')
[[ $tests == *"/plain -- --device-type Cpu"*"Cpu_plain"* ]]
[[ $tests == *"/split --run_test=first -- --device-type IpuModel2"*"IpuModel2_split_first"* ]]
[[ $tests == *"/bin/sh -m pytest a.py --device-type Cpu -k small"*"A=1"*"Cpu_script_small"* ]]
[[ $tests == *"Total Tests: 3"* ]]
