# Source this file to build and run programs against the Abele that it is part of:
#
#     . PREFIX/share/abele/enable.sh
#
# It works wherever the prefix has been moved to, and sourcing it again changes nothing.

# POSIX gives a sourced file no way to learn its own name, so each shell is asked in its own way.
abele_script() {
  if [ -n "${BASH_VERSION:-}" ]; then
    eval 'printf "%s\n" "${BASH_SOURCE[0]}"'
  elif [ -n "${ZSH_VERSION:-}" ]; then
    eval 'printf "%s\n" "${(%):-%x}"'
  else # the others keep the file open while they read it
    set +f
    for descriptor in /proc/$$/fd/* /proc/"$1"/fd/*; do
      case $(readlink "$descriptor") in
      */share/abele/enable.sh) readlink "$descriptor" && break ;;
      esac
    done
  fi
}

# abele_prepend VARIABLE DIRECTORY: puts the directory first, once. It adds no empty entry, which would stand
# for the working directory.
abele_prepend() {
  eval "abele_rest=:\${$1:-}:"
  while case $abele_rest in *":$2:"*) true ;; *) false ;; esac do
    abele_rest=${abele_rest%%":$2:"*}:${abele_rest#*":$2:"}
  done
  abele_rest=${abele_rest%:}
  [ "$abele_rest" != : ] || abele_rest=
  export "$1=$2$abele_rest"
}

read -r abele_shell abele_rest </proc/self/stat # in a subshell, this is not $$
abele_root=$(readlink -f -- "$(abele_script "$abele_shell")" || true)
abele_root=${abele_root%/share/abele/enable.sh}

if [ -d "$abele_root/include/abele" ]; then
  abele_prepend PATH "$abele_root/bin"
  abele_prepend CPATH "$abele_root/include"
  abele_prepend LIBRARY_PATH "$abele_root/lib"
  abele_prepend LD_LIBRARY_PATH "$abele_root/lib"
  abele_prepend PKG_CONFIG_PATH "$abele_root/lib/pkgconfig"
  abele_prepend CMAKE_PREFIX_PATH "$abele_root"
  abele_prepend PYTHONPATH "$abele_root/lib/python"
  export POPLAR_SDK_ENABLED="$abele_root"
  unset abele_root
else
  echo "enable.sh: found no Abele around this file; source PREFIX/share/abele/enable.sh of an installation" >&2
  abele_root=missing
fi

unset -f abele_script abele_prepend
unset abele_shell abele_rest
if [ -n "${abele_root:-}" ]; then
  unset abele_root
  return 1
fi
