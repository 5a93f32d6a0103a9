# Posts its argument to a trial's gateway, and fails unless the reply is a 200.
# It is plain bash because a machine may lack curl, and Node is slow to start in a loop.
set -e
IFS=/: read -r _ _ _ host port base <<<"$OPENAI_BASE_URL"
exec 3<>"/dev/tcp/$host/$port"
printf 'POST /%s/chat/completions HTTP/1.0\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s' \
  "$base" "$host:$port" "$OPENAI_API_KEY" "${#1}" "$1" >&3
read -r _ status _ <&3
cat <&3 >/dev/null
[ "$status" = 200 ]
