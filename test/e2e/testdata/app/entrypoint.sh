#!/bin/sh
export GREETING=hello
# With no exec, this shell stays the first process and passes no signal on.
"$@"
echo "The command has ended with $?."
