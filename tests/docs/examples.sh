#!/bin/bash
# usage: examples.sh BUILD_DIRECTORY PAGE...
# Installs Abele, then builds each ```c and ```cpp block of the pages as a user would, and runs those with a main.
# Each ```python block is run too, after those above it on its page, and `# prints: TEXT` works there likewise.
# A block whose first line is a comment that begins with a file name is saved under that name, for others to use.
# A line that ends in the comment `prints: TEXT` must make the program print TEXT.
# Each program must also run without a fault in check mode.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/prefix" >/dev/null
. "$work/prefix/share/abele/enable.sh"
shift

# check SOURCE COMMAND...
check() {
  "${@:2}" >output 2>&1 || { cat output && exit 1; }
  sed -n 's|.*/[/*] prints: \(.*[^ */]\).*|\1|p; s|.*# prints: ||p' "$1" | while read -r expected; do
    grep -qF -- "$expected" output || { echo "$1 did not print '$expected':" && cat output && exit 1; }
  done
  ABELE_MODE=check "${@:2}" >output 2>&1 && ! grep -q "the checker's fault" output ||
    { echo "$1 does not check clean:" && cat output && exit 1; }
  programs=$((programs + 1))
}

programs=0
for page; do
  cd "$(mktemp -d "$work/page.XXXX")"
  awk '/^```(c|cpp)$/ { language = substr($0, 4); file = ""; next }
       /^```/ { language = "" }
       language && !file { file = $2 ~ /^[A-Za-z_]+\.(c|cpp):?$/ ? $2 : "example" NR "." language; sub(/:$/, "", file) }
       language { print > file }' "$page"

  for source in $(ls); do
    echo "$(basename "$page"): $source"
    if ! grep -q 'int main(' "$source"; then
      popc -Wall -Wextra -Werror "$source" -o "${source%.*}.gp"
    fi
  done
  for source in $(grep -rl 'int main(' --include='*.c' --include='*.cpp' .); do
    case $source in
    *.c) cc -Wall -Wextra -Werror "$source" -o program $(pkg-config --cflags --libs abele) -lm ;;
    *) c++ -Wall -Wextra -Werror "$source" -o program -lpoplar -lpopops -lpoputil ;;
    esac
    check "$source" ./program
  done

  sed -n '/^```python$/,/^```/{/^```/!p}' "$page" >page.py
  if [ -s page.py ]; then
    echo "$(basename "$page"): python"
    check page.py /usr/bin/python3 page.py
  fi
done
[ "$programs" -gt 0 ]
