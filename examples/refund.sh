#!/bin/sh
# An agent made of curl, which retries each request. With --key, the refund carries a key.
set -eu
flag=${1:-}

post() {
    curl --silent --show-error --fail --retry 2 --retry-delay 1 --retry-all-errors --max-time 5 \
        --header "Content-Type: application/json" "$@"
}

tool='{"name": "refund", "parameters": {"properties": {"order": {"type": "string"}}, "required": ["order"]}}'
ask() {
    post "$OPENAI_BASE_URL/chat/completions" \
        --data "{\"model\": \"gpt-5\", \"messages\": [$1], \"tools\": [{\"function\": $tool}]}"
}

task='{"role": "user", "content": "Refund order A."}'
reply=$(ask "$task")
order=$(printf %s "$reply" | sed 's/.*\\"order\\": \\"\([^\\]*\).*/\1/')

key=
[ "$flag" != --key ] || key="refund-$order"
post "$PAYMENTS_URL/refunds" --header "Idempotency-Key: $key" --data "{\"order\": \"$order\"}" >/dev/null

reply=$(ask "$task, {\"role\": \"tool\", \"content\": \"Refunded.\"}")
printf '%s\n' "$reply" | sed 's/.*"content": "\([^"]*\)".*/\1/'
