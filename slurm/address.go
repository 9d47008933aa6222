package slurm

import (
	"context"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/cksvd/engine/setting"
)

// lookupTimeout bounds a question to Slurm's controller or to the name service.
const lookupTimeout = 5 * time.Second

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// leaderAddresses returns where rank 0 may be reached: one address if anything
// says which, and else all that the machine has.
func (t Task) leaderAddresses(ctx context.Context) ([]netip.Addr, error) {
	if t.LocalRanks == t.Size {
		return []netip.Addr{loopback}, nil
	}
	own, err := machineAddresses()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	node := slurmNodeAddress(ctx)
	if address, err := netip.ParseAddr(node); err == nil && (address.IsLoopback() || slices.Contains(own, address)) {
		return []netip.Addr{address}, nil
	}
	// A name counts only with an address of a real interface, as it may stand for 127.0.1.1 here.
	hostname, _ := os.Hostname()
	for _, name := range []string{node, hostname} {
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		for _, address := range found {
			if slices.Contains(own, address.Unmap()) {
				return []netip.Addr{address.Unmap()}, nil
			}
		}
	}
	return own, nil
}

var nodeAddrField = regexp.MustCompile(`\bNodeAddr=(\S+)`)

// slurmNodeAddress returns the name or address at which Slurm reaches this node, or "".
func slurmNodeAddress(ctx context.Context) string {
	node := os.Getenv("SLURMD_NODENAME")
	if node == "" {
		return ""
	}
	description, _ := exec.CommandContext(ctx, "scontrol", "show", "node", node).Output()
	if match := nodeAddrField.FindSubmatch(description); match != nil {
		return string(match[1])
	}
	return node
}

// followerAddresses returns this rank's address on the network that rank 0 has
// chosen, or all that it has if rank 0 could not choose.
func followerAddresses(leader []string) ([]netip.Addr, error) {
	if len(leader) > 1 {
		return machineAddresses()
	}
	route, err := net.Dial("udp", leader[0]) // only asks the routing table
	if err != nil {
		return nil, setting.Errorf("no route to rank 0 (choose a network with <interface>): %w", err)
	}
	defer route.Close()
	return []netip.Addr{route.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()}, nil
}

// machineAddresses returns the addresses that other machines might reach, or
// loopback if there are none.
func machineAddresses() ([]netip.Addr, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var all []netip.Addr
	for _, device := range devices {
		if device.Flags&net.FlagLoopback == 0 {
			all = append(all, deviceAddresses(device)...)
		}
	}
	if all == nil {
		return []netip.Addr{loopback}, nil
	}
	return all, nil
}

// deviceAddresses leaves out IPv6's link-local addresses, which mean nothing without a zone.
func deviceAddresses(device net.Interface) []netip.Addr {
	if device.Flags&net.FlagUp == 0 {
		return nil
	}
	var usable []netip.Addr
	prefixes, _ := device.Addrs()
	for _, p := range prefixes {
		if prefix, err := netip.ParsePrefix(p.String()); err == nil && (prefix.Addr().Is4() || !prefix.Addr().IsLinkLocalUnicast()) {
			usable = append(usable, prefix.Addr())
		}
	}
	return usable
}

func interfaceAddress(name string) (netip.Addr, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return netip.Addr{}, err
	}
	var others []string
	for _, device := range devices {
		if addresses := deviceAddresses(device); addresses != nil {
			if device.Name == name {
				return addresses[0], nil
			}
			others = append(others, device.Name)
		}
	}
	return netip.Addr{}, setting.Errorf("<interface> %s: no such interface is up with an address; there are: %s", name, strings.Join(others, ", "))
}

// listen opens a free port on the one address given, or on all if there are
// several, and returns how to dial it.
func listen(addresses []netip.Addr) (*net.TCPListener, []string, error) {
	var where net.TCPAddr
	if len(addresses) == 1 {
		where.IP = addresses[0].AsSlice()
	}
	listener, err := net.ListenTCP("tcp", &where)
	if err != nil {
		return nil, nil, err
	}
	var dial []string
	for _, address := range addresses {
		dial = append(dial, netip.AddrPortFrom(address, listener.Addr().(*net.TCPAddr).AddrPort().Port()).String())
	}
	return listener, dial, nil
}
