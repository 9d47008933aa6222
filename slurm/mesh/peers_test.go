package mesh

import (
	"slices"
	"strings"
	"testing"
)

func TestPeersAsPeopleTypeThem(t *testing.T) {
	want := []string{"alpha:7000", "192.0.2.7:7001", "[2001:db8::1]:7002"}
	for _, text := range []string{
		"alpha:7000\n192.0.2.7:7001\n[2001:db8::1]:7002",
		"\ufeff# our sites\r\n\r\n  alpha:7000  # the lab\r\n192.0.2.7:7001,\r\n\"[2001:db8::1]:7002\"\r\n",
		"host,port\nalpha,7000\n192.0.2.7\t7001\n2001:db8::1;7002\n",
		"Sites of the study\nhost:port\nalpha: 7000\n192.0.2.7:7001\n[2001:db8::1] 7002\n",
		"rank,address\n1,192.0.2.7:7001\n0: alpha:7000\n2 2001:db8::1 7002\n",
		"Port,Rank,Site,Host\n7001,1,north wing,192.0.2.7\n7000,0,lab,alpha\n7002,2,,2001:db8::1\n",
		"address owner\nalpha:7000 ann\n192.0.2.7:7001 bob\n[2001:db8::1]:7002 eve\n",
	} {
		if got, err := ParsePeers(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestBadPeersAreRefusedWithTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":             "no addresses",
		"alpha\nbeta:7000\n":      `line 1 ("alpha"): an address is host:port`,
		"a:1\nb:http\n":           "line 2",
		"a:70000\n":               "65535",
		"tcp://a 1\n":             "host:port",
		"a:0\n":                   "65535",
		":7000\n":                 "host:port",
		"a:1 b:2\n":               "one host:port a line",
		"a:1\n\na:1\n":            "line 3",
		"1 a:1\n2 b:1\n":          "numbered from 1",
		"0 a:1\n0 b:1\n":          "each once",
		"0 a:1\n5 b:1\n":          "each once",
		"2001:db8::1:7000\na:1\n": "IPv6",
	} {
		if got, err := ParsePeers(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want %q", text, got, err, want)
		}
	}
}
