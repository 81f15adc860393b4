#!/bin/sh
# Stands in for a program: records how it was called, and succeeds.
at="${0%/*}/../@calls@/$$"

# Whether the input was meant for this program, rather than inherited from the caller.
has_input() {
    [ -p /dev/stdin ] || [ -S /dev/stdin ] || [ -f /dev/stdin ] || return 1
    caller=$PPID
    while read -r _ name _ above _ <"/proc/$caller/stat"; do
        case $name in
            "(sh)" | "(dash)" | "(bash)") caller=$above ;;
            *) break ;;
        esac
    done
    # shellcheck disable=SC3013 # dash, bash and busybox all have -ef
    ! [ "/proc/$$/fd/0" -ef "/proc/$caller/fd/0" ]
}

# Some callers never close the input.
if has_input 2>/dev/null; then timeout 0.2 cat >"$at.@input@" 2>/dev/null; fi
printf '%s\0' "$0" "$@" >"$at.@args@"

#ANSWERS
case " $* " in
    *" --version "* | " -v " | " -V " | " version ") echo "${0##*/} 1.0.0" ;;
    *json*) echo '{}' ;;
    *) echo ok ;;
esac
