#!/bin/bash
# run.sh TEST...: runs cmocka programs and .bats files, and ends with one line of totals.
set -uo pipefail

passed=0 failed=0 skipped=0
report=$(mktemp)
trap 'rm -f "$report"' EXIT

for test in "$@"; do
    [[ $(basename "$test") == *"${ONLY:-}"* ]] || continue
    echo "== $(basename "$test")"
    if [[ $test == *.bats ]]; then
        bats --tap --print-output-on-failure "$test" </dev/null 2>&1 | tee "$report"
    else
        CMOCKA_MESSAGE_OUTPUT=TAP "$test" </dev/null 2>&1 | tee "$report"
    fi
    status=$?
    skips=$(grep -ciE '^(not )?ok .*# skip' "$report")
    passes=$(grep -E '^ok ' "$report" | grep -civ '# skip')
    failures=$(grep -E '^not ok ' "$report" | grep -civ '# skip')
    # A crash or a sanitizer's report fails the program without failing a test.
    [ "$status" -ne 0 ] && [ "$failures" -eq 0 ] && failures=1
    passed=$((passed + passes)) failed=$((failed + failures)) skipped=$((skipped + skips))
done

echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ] && [ $((passed + skipped)) -gt 0 ]
