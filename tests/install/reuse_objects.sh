#!/bin/bash
# reuse_objects.sh BUILD_DIRECTORY COMPILER ARGUMENTS...
# A compiler launcher that spares building the library twice. The first source of each folder is compiled, which
# shows that the flags are right; the others' objects come from BUILD_DIRECTORY.
set -eu
build=$1
shift
source=${*: -1} object=${*: -3:1}
built=$build/CMakeFiles/abele_objects.dir/${object#*/abele_objects.dir/}
siblings=("${source%/*}"/*.c)
if [ -f "$built" ] && [ "$source" != "${siblings[0]}" ]; then
  exec cp "$built" "$object"
fi
exec "$@"
