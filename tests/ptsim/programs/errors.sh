#!/bin/sh
# Shells return from functions and recover from errors by longjmp, and run traps after signals.
descend() {
	[ "$1" = 0 ] && return 3
	descend $(($1 - 1))
	command eval 'if then' 2>/dev/null
}
trap 'count=$((count + 1))' USR1
count=0
while [ $count -lt 20 ]; do
	descend $((count % 5))
	kill -USR1 $$
done
