package sandbox

import (
	"fmt"
	"strconv"
)

// AppArmorAdvice says how to let a program make user namespaces on Ubuntu 24.04 and later.
func AppArmorAdvice(program string) string {
	return fmt.Sprintf(`Ubuntu 24.04 and later give user namespaces only to a program with an AppArmor profile.
Keep supermux where only root can change it, since the profile trusts whatever is at its path.
Save this as /etc/apparmor.d/supermux, and run: sudo apparmor_parser -r /etc/apparmor.d/supermux

abi <abi/4.0>,
include <tunables/global>

profile supermux %s flags=(unconfined) {
  userns,
}
`, strconv.Quote(program))
}
