#!/bin/sh
# start.sh ALERTMANAGER ARGUMENTS...: fill in the receivers' addresses, and run it.
# Alertmanager reads no variables, and an address is a secret that does not belong in a checkout.
set -eu
export ALERTS_OPERATORS="${ALERTS_OPERATORS:-${ALERTS_ENGINEERS:-}}"
export ALERTS_ENGINEERS="${ALERTS_ENGINEERS:-$ALERTS_OPERATORS}"
filled=$(mktemp)
awk '
    match($0, /http:\/\/[a-z]+\.invalid/) {
        name = "ALERTS_" toupper(substr($0, RSTART + 7, RLENGTH - 15))
        if (ENVIRON[name] == "") {
            print name " is not set, so those alerts reach nobody." > "/dev/stderr"
            next
        }
        $0 = substr($0, 1, RSTART - 1) ENVIRON[name] substr($0, RSTART + RLENGTH)
    }
    { print }
' "$(dirname "$0")/alertmanager.yml" > "$filled"
exec "$@" --config.file="$filled"
