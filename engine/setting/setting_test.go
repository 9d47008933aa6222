package setting

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"
)

type inner struct {
	Path string `help:"A path."`
}

type description struct {
	MeanSparsity float64       `json:"mean_sparsity,omitempty" above:"0" help:"Unlike <batch=all>."`
	Batch        int64         `json:"batch" py:"batch_size" words:"all=-1" above:"0" help:"A count."`
	Center       bool          `json:"center,omitempty" help:"A switch."`
	Coder        string        `choices:"omp,lars" py:"-" help:"A choice."`
	MaxTime      time.Duration `json:"max_time,omitempty" scope:"run" help:"A time."`
	Memory       int64         `unit:"bytes" scope:"rank" help:"A size."`
	Inner        inner         `embed:"" scope:"rank"`
	Result       int
}

func find(d *description, flag string) Setting {
	for s := range All(d) {
		if s.Flag == flag {
			return s
		}
	}
	panic(flag)
}

func TestValuesAsUsersTypeThem(t *testing.T) {
	for flag, cases := range map[string]map[string]any{
		"mean-sparsity": {"2.5": 2.5, "0": nil, "NaN": nil, "Inf": nil, "": nil},
		"batch":         {"all": int64(-1), "7": int64(7), "-1": nil, "0": nil, "1.5": nil},
		"center":        {"on": true, "off": false, "yes": nil},
		"max-time":      {"90s": 90 * time.Second, "90": nil, "0s": nil},
		"memory": {
			"4096": int64(4096), "10k": int64(10 << 10), "500MB": int64(500 << 20), "1.5GiB": int64(3 << 29), "2T": int64(2 << 40),
			"0": nil, "-1G": nil, "NaN": nil, "1e30": nil, "4GG": nil, "": nil,
		},
	} {
		for text, want := range cases {
			s := find(new(description), flag)
			if err := Parse(s.Value, s.Tag, text); (err != nil) != (want == nil) || err == nil && s.Value.Interface() != want {
				t.Errorf("%s %q gives %v and %v, want %v", flag, text, s.Value, err, want)
			}
		}
	}
}

func TestAllFollowsFromTheDeclaration(t *testing.T) {
	d := description{Batch: -1, Center: true, MaxTime: time.Minute, Memory: 5, Inner: inner{"a"}}
	resumed := map[string]string{"--mean-sparsity": "0", "--batch": "all", "--center": "true", "--coder": ""}
	if got := Identity(d, Result); !maps.Equal(got, resumed) {
		t.Errorf("a resume compares %v", got)
	}
	if resumed["--max-time"] = "1m0s"; !maps.Equal(Identity(d, Run), resumed) {
		t.Errorf("ranks compare %v", Identity(d, Run))
	}
	if got := Config(d); !reflect.DeepEqual(got, map[string]any{"batch": "all", "center": true, "max_time": 60.0}) {
		t.Errorf("the config is %v", got)
	}
	var python []string
	for s := range All(d) {
		python = append(python, s.Python)
	}
	if got := strings.Join(python, ","); got != "mean_sparsity,batch_size,center,,max_time,memory,path" {
		t.Errorf("Python has %s", got)
	}
	heir := description{Batch: 3}
	if Inherit(&heir, d, Given{"center": true}); heir.Batch != 3 || heir.Center || heir.MaxTime != time.Minute {
		t.Errorf("the heir is %+v", heir)
	}
	for want, bad := range map[string]description{"--coder": {Coder: "lasso"}, "--batch": {Batch: -2}, "--mean-sparsity": {MeanSparsity: -1}} {
		if err := Check(bad); err == nil || !strings.HasPrefix(err.Error(), want) || Check(d) != nil {
			t.Errorf("%+v gives %v", bad, err)
		}
	}
}

func TestEachFrontSpellsSettingsButNotTheUsersText(t *testing.T) {
	cause := errors.New("a cause")
	err := fmt.Errorf("--x.h5: %w", Errorf("%s has <missing=mask>, %s: %w", "<a> --b.npy", Name{Setting: "tol"}, errors.Join(Errorf("<seed>"), cause)))
	if got := err.Error(); got != "--x.h5: <a> --b.npy has --missing mask, --tol: --seed\na cause" || !errors.Is(err, cause) {
		t.Errorf("as flags: %q", got)
	}
	if got := Spell(err, func(n Name) string { return strings.ToUpper(n.Setting + n.Value) }); got != "--x.h5: <a> --b.npy has MISSINGMASK, TOL: SEED\na cause" {
		t.Errorf("in capitals: %q", got)
	}
}
