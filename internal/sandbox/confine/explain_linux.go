package confine

import (
	"fmt"
	"os"
	"strings"
)

// These begin the errors that the machine's settings can cause.
const (
	noNamespaces = "cannot create the sandbox's namespaces"
	noMounts     = "cannot set up the sandbox's own mounts"
)

// explain adds the cure to an error that the machine's settings have caused.
func explain(err error) error {
	text := err.Error()
	if !strings.HasPrefix(text, noNamespaces) && !strings.HasPrefix(text, noMounts) {
		return err
	}
	return fmt.Errorf("%w; %s", err, cure("/"))
}

// cure reads the settings of the system whose files lie below root.
func cure(root string) string {
	setting := func(name string) string {
		value, _ := os.ReadFile(root + "proc/sys/" + name) // a missing one has no say
		return strings.TrimSpace(string(value))
	}
	exists := func(name string) bool {
		_, err := os.Stat(root + name)
		return err == nil
	}
	switch {
	case setting("user/max_user_namespaces") == "0":
		return "user namespaces are switched off; run `sudo sysctl user.max_user_namespaces=15000`"
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "user namespaces are for root only; run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case exists(".dockerenv") || exists("run/.containerenv"):
		return "this container forbids it; start the container with `--security-opt seccomp=unconfined " +
			"--security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or let it be the boundary and leave the sandbox off"
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces; `supermux doctor` prints the profile that allows them for this program"
	}
	return "the sandbox needs Linux 5.19 or later with user namespaces, and cannot start inside another sandbox"
}
