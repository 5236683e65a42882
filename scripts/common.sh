# shellcheck shell=bash
# Sourced by the scripts: goes to the top of the source tree and names the build folder.
set -euo pipefail
build=$(realpath -m "${SP_TEST_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../build}")
export SP_TEST_BUILD=$build
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    if ! output=$("$@" 2>&1); then
        printf '%s\n' "$output" >&2
        say "failed: $*"
        return 1
    fi
}
