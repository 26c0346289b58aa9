# A scripted agent. It notes each turn in $work/turns, and does a task by writing
# a file named after it. A story changes that with a $work/turn.sh of its own.
work=$1
field() { grep -o "\"$1\":\"[^\"]*\"" "$RALPH_JOB" | head -n 1 | cut -d '"' -f 4; }
role=$(field role) id=$(field id)
cat >"$work/prompt"
echo "$role${id:+ $id}" >>"$work/turns"
echo "thinking about $role $id"

result() { printf '%s\n' "$1" >"$RALPH_RESULT"; exit; }

# hold waits, with a child, until the story writes $work/go.
hold() {
	[ -e "$work/go" ] && return
	sleep 600 &
	echo $$ $! >"$work/held"
	until [ -e "$work/go" ]; do sleep 0.05; done
	kill $!
}

[ -e "$work/turn.sh" ] && . "$work/turn.sh"
[ "$role" = implement ] && echo "$id" >"$id.txt"
result "{\"status\": \"done\", \"summary\": \"write $id\"}"
