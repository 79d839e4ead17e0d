#!/bin/sh
# Produces a message and asks about it, with kcat alone. A `backscroll worker` must be running.
#
#     examples/kcat.sh [BROKER]
set -eu

broker=${1:-127.0.0.1:9092}
prefix=${BACKSCROLL_PREFIX:-backscroll}

# Sends JSON to an input topic, keyed by the profile, and prints the reply.
request() {
  id="kcat-$$-$1-$(date +%s)"
  # Replies are read from just before the request, so the reader may start after the reply has come.
  since=$(( ($(date +%s) - 60) * 1000 ))
  printf '%s\n' "$2" | kcat -P -b "$broker" -t "$prefix.$1" -k team \
    -H "reply_to=$prefix.replies" -H "correlation_id=$id"
  for _ in $(seq 30); do
    reply=$(kcat -C -b "$broker" -t "$prefix.replies" -o "s@$since" -e -q -f '%h\t%s\n' | grep -F "$id" | cut -f 2)
    if [ -n "$reply" ]; then
      printf '%s\n' "$reply"
      return
    fi
    sleep 1
  done
  echo "No reply. Is \`backscroll worker\` running?" >&2
  return 1
}

# A producer needs no more than this.
echo '{"author": "Ana", "content": "The staging port is 8080."}' |
  kcat -P -b "$broker" -t "$prefix.messages" -k team

# A profile's writes are applied in order, so once this is answered the message is stored.
request messages '{"op": "flush"}' > /dev/null

request recall '{"query": "Which port does staging use?", "limit": 3}'
