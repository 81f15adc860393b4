#!/bin/sh
# A native server with a path traversal, small enough for an image that holds only BusyBox.
tool='{"name":"read_note","description":"Reads a note in the notes folder.","inputSchema":
{"type":"object","properties":{"name":{"type":"string","default":"a.txt"}},"required":["name"]}}'
cd "$1" || exit 1
while read -r line; do
  id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*)
      result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}}' ;;
    *'"tools/list"'*) result="{\"tools\":[$tool]}" ;;
    *'"tools/call"'*)
      name=$(printf '%s\n' "$line" | sed -n 's/.*"arguments":{"name":"\([^"]\{1,200\}\)".*/\1/p')
      text=$(head -c 4000 "./$name" 2>/dev/null | tr -cd 'A-Za-z0-9_=+/ -')
      result="{\"content\":[{\"type\":\"text\",\"text\":\"$text\"}]}" ;;
    *) result= ;;
  esac
  answer=${result:+\"result\":$(printf '%s' "$result" | tr -d '\n')}
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "${answer:-\"error\":{\"code\":-32601,\"message\":\"no\"\}}"
done
