package proxy

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Target is where a connection goes.
type Target struct {
	// Host is a name in lower case with no final dot, or an address in its usual
	// form with no brackets. Each host thus has one spelling to match rules by.
	Host string
	Port uint16
}

// String is HOST:PORT.
func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// TargetOf returns the target of an http or https URL.
func TargetOf(u *url.URL) (Target, error) {
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
	if err != nil || port == 0 {
		return Target{}, fmt.Errorf("%q names no port from 1 to 65535", u.Host)
	}
	host := strings.TrimSuffix(u.Hostname(), ".")
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		return Target{address.Unmap().String(), uint16(port)}, nil
	}
	if !isName(host) {
		return Target{}, fmt.Errorf("%q is neither a host's name in ASCII nor an address in its usual form", host)
	}
	return Target{strings.ToLower(host), uint16(port)}, nil
}

func targetOf(r *http.Request) (Target, error) { return TargetOf(r.URL) }

const (
	longestName = 253
	digits      = "0123456789"
	letters     = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// isName refuses what could pass for a pattern in a rule, and the likes of
// 2130706433 and 0x7f.1, which some resolvers read as addresses.
func isName(host string) bool {
	labels := strings.Split(host, ".")
	for _, label := range labels {
		if label == "" || strings.Trim(label, letters+digits+"-_") != "" {
			return false
		}
	}
	last := strings.ToLower(labels[len(labels)-1])
	endsInNumber := strings.Trim(last, digits) == "" || strings.HasPrefix(last, "0x")
	return len(host) <= longestName && !endsInNumber
}

// UnlistedError refuses a target that leads to this machine or its own network.
type UnlistedError struct {
	Target  Target
	Address netip.Addr
}

func (e *UnlistedError) Error() string {
	return fmt.Sprintf("%s leads to the private address %s; to reach it, add the allow rule fetch:%[2]s",
		e.Target, e.Address)
}

var (
	// sharedRanges are private too, though netip does not say so: "this network",
	// and the range of carriers and of mesh VPNs.
	sharedRanges = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10")}
	// nat64 addresses end in the IPv4 address that they lead to.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

// IsPrivate reports whether the target names this machine or its own network outright.
func (t Target) IsPrivate() bool {
	address, err := netip.ParseAddr(t.Host)
	return t.Host == "localhost" || (err == nil && isPrivate(address))
}

func isPrivate(address netip.Addr) bool {
	if nat64.Contains(address) {
		address, _ = netip.AddrFromSlice(address.AsSlice()[12:])
	}
	for _, shared := range sharedRanges {
		if shared.Contains(address) {
			return true
		}
	}
	return !address.IsGlobalUnicast() || address.IsPrivate() || isOwn(address)
}

// isOwn reports whether this machine has the address. Even a public one leads
// to its services, from behind its firewall.
func isOwn(address netip.Addr) bool {
	own, _ := net.InterfaceAddrs() // where they cannot be listed, the ranges still hold
	for _, a := range own {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr() == address {
			return true
		}
	}
	return false
}
