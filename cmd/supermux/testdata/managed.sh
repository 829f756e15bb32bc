# TestManagedPolicy runs this with an empty /etc of its own.

# expect CODE PATTERN ARGS... runs supermux, and checks its exit code and what it prints.
expect() {
	want=$1 pattern=$2 code=0
	shift 2
	supermux "$@" >"$OUT" 2>&1 </dev/null || code=$?
	echo >>"$OUT"
	if [ "$code" != "$want" ] || ! grep -Eq -e "$pattern" "$OUT"; then
		echo "supermux $*: exit code $code; want $want and $pattern"
		cat "$OUT"
		exit 1
	fi
}
absent() { [ ! -e "$1" ] || { echo "$1 was made"; exit 1; }; }
policy=/etc/supermux/managed.toml
umask 022

# The user's own config is as loose as it can be, and two sessions are older than the policy.
cat >"$SUPERMUX_HOME/config.toml" <<'END'
default_agent = "demo"
[rules]
allow = ["touch", "unsandboxed:*"]
[approvals]
local_only = false
END
expect 0 '' run --keep --id loose --level bypass 'script: say hello'
expect 0 '' run --keep --id native 'script: say hello'

mkdir /etc/supermux
printf '[rules]\ndeny = ["touch forbidden"]\n' >$policy
expect 3 "deny rule touch forbidden of $policy" send loose 'script: run touch forbidden'
expect 2 'started before the managed policy' send native 'script: run touch forbidden'
expect 0 '' close native
expect 3 "of $policy" send native 'script: run touch forbidden'
absent forbidden

printf 'loosest_level = "accept-edits"\n[approvals]\nlocal_only = true\n[rules]\ndeny = ["touch forbidden"]\n' >$policy
expect 2 'does not allow level auto; give the session level accept-edits' permissions loose --level auto
expect 2 'does not allow level bypass' send loose 'script: run mkdir later'
expect 0 '' close loose
expect 2 'does not allow level bypass' send loose 'script: run mkdir later'
expect 2 'does not allow a native spec' send native 'script: run mkdir later'
expect 0 '' permissions loose --level accept-edits
expect 3 '' send loose 'script: run mkdir later'
expect 2 "$policy does not allow level auto" run --level auto 'script: run mkdir later'
expect 2 'a native spec' run --permissions '{"kind":"acp","policy":"auto-approve"}' 'script: run mkdir later'
absent later
expect 3 "of $policy" run --keep --id plain 'script: run touch forbidden ;; run touch fine'
expect 0 '"id":"plain".*"level":"allowlist".*"localOnly":true' ls --json
absent forbidden
[ -e fine ]

expect 0 "managed: +$policy requires level accept-edits or stricter, local_only, 1 deny rule" doctor
expect 0 "managed: +$policy requires" explain --level ask --command ls
expect 0 '"decision":"ask".*lowers the level to accept-edits' explain --level bypass --command make --json

# A policy that cannot be applied stops all work, but not the brakes, also in a new hub.
chmod 666 $policy
expect 2 'chmod go-w' run --level ask 'script: say hello'
chmod 644 $policy
echo 'loosest = "ask"' >$policy
expect 2 'unknown key "loosest"' send loose 'script: say hello'
expect 2 'unknown key' doctor
expect 0 '' close loose
expect 0 '' hub stop --detach
expect 2 'unknown key' run --level ask 'script: say hello'
expect 0 '' close plain

printf '[sandbox]\nenabled = true\n' >$policy
expect 2 "$policy requires the sandbox" run --sandbox=false --level bypass 'script: say hello'
if [ -n "$SANDBOX_WORKS" ]; then
	: >$policy
	expect 0 '' send loose 'script: say hello'
	printf '[sandbox]\nenabled = true\n' >$policy
	expect 2 'started before the managed policy' send loose 'script: say hello'
	echo "touch ran; mkdir $HOME/outside || :" >job.sh
	expect 3 'the sandbox lets nothing change' run --id confined --level bypass 'script: run sh job.sh'
	expect 0 '"id":"confined".*"sandbox":true' ls --json
	[ -e ran ]
	absent "$HOME/outside"
fi

: >$policy
expect 0 '' run --level bypass 'script: run touch forbidden'
[ -e forbidden ]
expect 0 '' hub stop
