#!/usr/bin/env bash
# The last step of the GitHub Action. Its inputs are in the environment.
set -euo pipefail

specs=("--file=$INPUT_FILE")
while read -r line; do
	line=${line%$'\r'}
	if [[ -n $line ]]; then
		specs+=("--set=$line")
	fi
done <<<"${INPUT_SET:-}"

flags=(--wait "--summary=$GITHUB_STEP_SUMMARY" "--local=${INPUT_LOCAL:-false}")
if [[ -n ${INPUT_TIMEOUT:-} ]]; then
	flags+=("--timeout=$INPUT_TIMEOUT")
fi

log=$(mktemp)
trap 'rm -f "$log"' EXIT
code=0
interlock apply "${specs[@]}" "${flags[@]}" 2>&1 | tee "$log" || code=$?

# No operation had a status, so the error is all that there is to show. Indented, it is plain text to Markdown.
if [[ ! -s $GITHUB_STEP_SUMMARY ]]; then
	{
		printf '# Interlock exited %d\n\n' "$code"
		tail -n 50 "$log" | sed 's/^/    /'
	} >>"$GITHUB_STEP_SUMMARY"
fi
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
exit "$code"
