package mesh

import (
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/engine/graph/typed"
)

// ParsePeers reads the ranks' addresses, one host:port a line in rank order. It
// passes over comments, blank lines and a header. Host and port may be two
// columns, and a first column may give the rank. A header may name them in any order, and among others.
func ParsePeers(r io.Reader) ([]string, error) {
	lines, err := typed.Read(r)
	if err != nil {
		return nil, err
	}
	if lines, err = belowHeader(lines); err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, errors.New("the file holds no addresses: write rank i's host:port on line i")
	}
	addresses, ranks := make([]string, len(lines)), make([]int, len(lines))
	for n, line := range lines {
		fields := line.Fields
		ranks[n] = n
		if rank, err := strconv.Atoi(strings.TrimSuffix(fields[0], ":")); err == nil && len(fields) > 1 {
			ranks[n], fields = rank, fields[1:]
		}
		if addresses[n], err = parseAddress(fields); err != nil {
			return nil, line.Errorf("%v", err)
		}
	}
	if slices.Min(ranks) == 1 && slices.Max(ranks) == len(lines) {
		return nil, fmt.Errorf("the ranks seem to be numbered from 1 (1 to %d): number them from 0 to %d", len(lines), len(lines)-1)
	}
	peers, owners := make([]string, len(lines)), make(map[string]int)
	for n, rank := range ranks {
		if rank < 0 || rank >= len(peers) || peers[rank] != "" {
			return nil, lines[n].Errorf("the ranks must be 0 to %d, each once", len(peers)-1)
		}
		if owner, taken := owners[addresses[n]]; taken {
			return nil, lines[n].Errorf("rank %d has this address already: each rank needs its own host or port", owner)
		}
		peers[rank], owners[addresses[n]] = addresses[n], rank
	}
	return peers, nil
}

var (
	hostTitle = typed.Title(`host(name|port)?|(ip)?address|ip(port)?|endpoint`)
	portTitle = typed.Title(`(tcp)?port`)
	rankTitle = typed.Title(`rank|site|node|id|index|i`) // if it holds numbers
)

// belowHeader returns the lines of addresses, with the columns in their usual order if a header names the host's.
func belowHeader(lines []typed.Line) ([]typed.Line, error) {
	for ; len(lines) > 0 && isHeader(lines[0]); lines = lines[1:] {
		header, rows := lines[0], lines[1:]
		host, port := header.Columns(hostTitle), header.Columns(portTitle)
		if len(host) != 1 || len(port) > 1 || len(rows) == 0 || isHeader(rows[0]) {
			continue
		}
		rank := slices.DeleteFunc(header.Columns(rankTitle), func(place int) bool {
			first, err := header.Select(rows[:1], place)
			return err != nil || strings.Trim(first[0].Fields[0], "0123456789:") != ""
		})
		if len(rank) > 1 {
			rank = header.Columns(typed.Title("rank"))
		}
		if places := slices.Concat(rank, host, port); !slices.IsSorted(places) || len(places) < len(header.Columns(typed.Title(".+"))) {
			return header.Select(rows, places...)
		}
	}
	return lines, nil
}

// isHeader knows a header by its words, since a bare host name has no port
// either, and dropping one would shift every rank.
func isHeader(line typed.Line) bool {
	text := strings.ToLower(strings.Join(line.Fields, " "))
	if strings.ContainsAny(text, "0123456789") {
		return false
	}
	titles := []string{"address", "addresses", "endpoint", "host", "host:port", "hostname", "hosts", "ip:port", "peer", "peers", "site", "sites"}
	return len(line.Fields) > 1 || slices.Contains(titles, text)
}

var hostPattern = regexp.MustCompile(`^[\w.:%-]+$`)

func parseAddress(fields []string) (string, error) {
	host, port, err := net.SplitHostPort(fields[0])
	if len(fields) == 2 && (err != nil || port == "") {
		host, port, err = strings.Trim(strings.TrimSuffix(fields[0], ":"), "[]"), fields[1], nil
	} else if len(fields) != 1 {
		return "", errors.New("write one host:port a line")
	}
	if err != nil || !hostPattern.MatchString(host) {
		return "", errors.New("an address is host:port, or [address]:port for IPv6")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", errors.New("the port must be a number from 1 to 65535")
	}
	return net.JoinHostPort(host, port), nil
}
