# shellcheck shell=bash
set -euo pipefail

# expect WHAT WANTED FOUND
expect() {
	[[ $3 == "$2" ]] || { echo "FAILED: $1: wanted '$2', found '$3'" >&2 && exit 1; }
	echo "ok: $1"
}

# expect_in WHAT PART TEXT
expect_in() {
	expect "$1" "$2" "$([[ $3 == *"$2"* ]] && echo "$2" || echo "$3")"
}

# eventually COMMAND...
eventually() {
	for _ in {1..120}; do
		"$@" && return
		sleep 1
	done
	echo "FAILED: never true: $*" >&2 && exit 1
}

status_of() {
	"$@" >&2 && echo 0 || echo $?
}
