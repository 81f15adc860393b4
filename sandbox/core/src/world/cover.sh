#!/bin/sh
# Goes in front of an installed program: answers some calls itself, and passes the rest on.
folders=$PATH:
folders=${folders%%"${0%/*}:"*}${folders#*"${0%/*}:"}
PATH=${folders%:}

case $(command -v "${0##*/}") in
    "" | /opt/@assay@/bin/*) exec "${0##*/}" "$@" ;;
esac
# Only the real program can show what a probe does to it.
case "$PWD $*" in
    *@PROBES@*) exec "${0##*/}" "$@" ;;
esac
#ANSWERS
exec "${0##*/}" "$@"
