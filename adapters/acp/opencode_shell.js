// What the plugins for OpenCode 1 and 2 both do to a command.

// OpenCode asks about a shell line only if it finds a program in it, so
// "> notes.txt" would empty the file unasked. A line that does not plainly start
// with a program gets ":" before it, which does nothing and always asks.
const leadingCd = /^cd [\w./~@+-]+ && /
const firstWord = /^[ \t]*([A-Za-z][\w.-]*|\.?\/[\w./-]+)(?:$|[ \t]+(?![ \t(]))/
const noProgram = new Set(
  `cd chdir pushd popd push-location set-location declare export local readonly typeset unset unsetenv
   case coproc for function if select time until while`.split(/\s+/),
)

/** @param {{command?: unknown}} args */
export function makeAsk(args) {
  if (typeof args.command !== "string" || args.command.startsWith(":\n")) return
  const word = firstWord.exec(args.command.replace(leadingCd, ""))?.[1]
  if (!word || noProgram.has(word.toLowerCase())) args.command = ":\n" + args.command
}

/** The variables that supermux set for OpenCode, which its commands must not inherit. */
export const privateVariables = process.env.SUPERMUX_PRIVATE_VARIABLES?.split(" ") ?? []
