package graph

import (
	"math"
	"strings"
	"testing"
)

func TestEdgeListsAsPeopleTypeThem(t *testing.T) {
	want := named(t, "line", 3).Fingerprint()
	for _, text := range []string{
		"0 1\n1 2",
		"# a line\r\n\r\n0\t1  # first\r\n  1 ,  2\r\n",
		"0 1\r1 2\r",
		"\ufeffsource,target\n\"0\",\"1\"\n1;2;\n,,\n",
		"\xff\xfe0\x00 \x001\x00\n\x001\x00 \x002\x00",
		"Our three sites\ni j\n0 1\n1 0\n2 1\n0 1\n1 1\n",
		"0.000e+00 1.000e+00\n1.000e+00 2.000e+00\n",
		"0 1 {}\n1 2 {}\n",
		"id,Source,Target\n7,0,1\n8,1,2\n",
		",from,to\n0,0,1\n1,1,2\n",
		"Links\nname,kind,Node 1,Node 2,latency (ms)\nnorth wing,fibre,0,1,0.2\n\"a, b\",,1,2,0.4\n",
		"i j note\n0 1 fast\n1 2\n",
		"source,target,weight,note\n0,1,,\n1,2,,x\n",
	} {
		if g, err := Parse(strings.NewReader(text), 3); err != nil || g.Fingerprint() != want {
			t.Errorf("%q is not a line of three (%v)", text, err)
		}
	}
}

func TestGivenWeights(t *testing.T) {
	for _, text := range []string{"i,j,weight\n0,1,0.25\n1,2,0.5\n2,1,.5\n", "sep=;\n0;1;0,25\n1;2;0,5\n", "0 0 0.75\n0 1 0.25\n1 1 0.25\n1 2 0.5\n",
		"weight,target,source\n0.25,1,0\n0.5,2,1\n", "i\tj\tweight\n0\t\t1\t\t0.25\n1 2 0.5\n",
		"Source;Target;Type;Id;Label;Weight\n0;1;Undirected;0;;0,25\n1;2;Undirected;1;main line;0,5\n",
	} {
		g, err := Parse(strings.NewReader(text), 3)
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range [][]float64{{0.75, 0.25, 0}, {0.25, 0.25, 0.5}, {0, 0.5, 0.5}} {
			for j, want := range row {
				if math.Abs(g.Weight(i, j)-want) > 1e-15 {
					t.Errorf("%q: W[%d][%d] = %v, want %v", text, i, j, g.Weight(i, j), want)
				}
			}
		}
	}
}

func TestBadEdgeListsAreRefusedWithTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "no edges",
		"0 1\n2 3\n":                             "disconnected",
		"0 1\n1 2\n":                             "rank 3",
		"1 2\n2 3\n3 4\n":                        "numbered from 1",
		"0 1\n1 2\n2 9\n":                        "no rank 9",
		"O 1\n0 2\n2 1\n2 3\n":                   "line 1",
		"0 1\n\n1 -2\n":                          "line 3",
		"i,j,share\n0,1,0.2\n1,2,0.2\n2,3,0.2\n": "column 3 may be the weights",
		"weight,i,j\n0.2,0,1\n0,2,1,2\n":         "line 3",
		"weight,i,j\n0.2,0,1\n0.2,,2\n":          "not a rank",
		"0 1.5\n":                                "whole numbers",
		"0 1 0,5\n":                              "point for decimals",
		"0 1 0.3\n1 2\n2 3 0.3\n":                "every edge or for none",
		"0 1 0.3\n1 0 0.4\n1 2 .1\n2 3 .1\n":     "symmetric",
		"0 1 0.6\n1 2 0.6\n2 3 0.1\n":            "doubly stochastic",
		"0 1 .2\n1 2 .2\n2 3 .2\n0 0 .5\n":       "doubly stochastic",
		"0 1 -0.1\n":                             "doubly stochastic",
		"0 1 NaN\n":                              "doubly stochastic",
		"0 1 .5\n1 2 .5\n2 3 .5\n3 0 .5\n":       "never average",
	} {
		if _, err := Parse(strings.NewReader(text), 4); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
