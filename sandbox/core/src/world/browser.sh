#!/bin/sh
# Starts the host's browser as it must run here: with no screen and no sandbox of its own, trusting
# the world's authority, and keeping its files and its vendor's services out of the record.
own=/opt/@assay@/@browser@
export HOME=$own TMPDIR=$own FONTCONFIG_FILE=$own/fonts.conf
unset XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME

rules=
for host in update.googleapis.com 'clients?.google.com' '*.clients.google.com' '*.gvt1.com' \
    accounts.google.com content-autofill.googleapis.com optimizationguide-pa.googleapis.com \
    safebrowsing.googleapis.com mtalk.google.com; do
    rules="${rules:+$rules,}MAP $host ~NOTFOUND"
done

# Of two equal flags the later counts, so the caller's own profile does.
exec '@PROGRAM@' --headless --no-sandbox --no-zygote --disable-gpu --disable-dev-shm-usage \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync \
    --host-resolver-rules="$rules" --user-data-dir="$own/profile-$$" \
    --ignore-certificate-errors-spki-list='@AUTHORITY@' "$@"
