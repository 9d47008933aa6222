package main

import (
	"encoding/csv"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestPhaseWritesTablesAndPlots(t *testing.T) {
	out := filepath.Join(t.TempDir(), "new")
	var got map[string][]map[string]any
	mustRun(t, append(strings.Fields("phase --json --experiments sweep,diagram,modes,sites --dim 12 --atoms 16 --sparsity 2,7 --gamma 40,1 "+
		"--iters 30 --seeds 2 --sizes 10 --ranks 3 --topology line --power-iters 3 --consensus-iters 2 --out"), out)...).decode(t, &got)
	for name, rows := range map[string]int{"sweep": 4, "diagram": 200, "modes": 11, "sites": 90} {
		text, _ := os.ReadFile(filepath.Join(out, name+".csv"))
		if table, err := csv.NewReader(strings.NewReader(string(text))).ReadAll(); err != nil || len(table) != rows+1 || len(got[name]) != rows {
			t.Errorf("%s: %d lines of CSV (%v) and %d of JSON, want %d rows", name, len(table), err, len(got[name]), rows)
		}
		picture, _ := os.ReadFile(filepath.Join(out, name+".png"))
		if _, err := png.Decode(strings.NewReader(string(picture))); err != nil {
			t.Errorf("%s.png: %v", name, err)
		}
	}
	few, many := got["sweep"][0], got["sweep"][1]
	if few["regime"] != "impossible" || many["recovered"].(float64) < few["recovered"].(float64)+0.3 || many["epsilon_x"].(float64) > few["epsilon_x"].(float64) {
		t.Errorf("one sample an atom gave %v, and forty %v", few, many)
	}
}

func TestPhaseDrawsASinglePoint(t *testing.T) {
	got := mustRun(t, append(strings.Fields("phase --experiments sweep --per-sample --dim 8 --atoms 8 --sparsity 8 --gamma 2 --iters 1 --seeds 1 --out"), t.TempDir())...).stdout
	if !strings.Contains(got, "Measured") || !strings.Contains(got, "impossible") || strings.Contains(got, "%!") {
		t.Error(got)
	}
}

func TestPhaseRefusals(t *testing.T) {
	for flags, word := range map[string]string{
		"--experiments swoop":              "swoop",
		"--gamma 0":                        "--gamma",
		"--gamma 1e6":                      "limit",
		"--sparsity 100":                   "64 atoms",
		"--sparsity 2.5 --per-sample":      "whole",
		"--experiments modes --sizes 1000": "--sizes",
		"--experiments modes --rho 0.6":    "--rho",
		"--seeds 0":                        "--seeds",
	} {
		mustRefuse(t, append([]string{"phase", "--out", t.TempDir()}, strings.Fields(flags)...), word)
	}
}

func TestOneBudgetBeatsFixedSparsityOnPhotographs(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "golang.org/x/image").Output()
	if err != nil {
		t.Fatal(err)
	}
	photos, dir := filepath.Join(strings.TrimSpace(string(module)), "testdata"), t.TempDir()
	shards, model := filepath.Join(dir, "shards"), filepath.Join(dir, "model.h5")
	mustRun(t, "patches", filepath.Join(photos, "blue-purple-pink-large.png"), filepath.Join(photos, "yellow_rose.png"), "--out", shards, "--count=10000")
	var fixed, budget struct {
		RMSE         float64
		MeanSparsity float64 `json:"mean_sparsity"`
	}
	for flag, fit := range map[string]any{"--sparsity=4": &fixed, "--mean-sparsity=4": &budget} {
		mustRun(t, "train", shards, "--out", model, "--atoms=96", "--iters=20", "--ranks=2", flag)
		mustRun(t, "encode", shards, "--dict", model, "--out", filepath.Join(dir, "codes.h5"), "--ranks=3", "--json").decode(t, fit)
	}
	if math.Abs(budget.MeanSparsity/4-1) > 0.01 || budget.RMSE >= fixed.RMSE {
		t.Errorf("one budget gave %+v, and fixed sparsity %+v", budget, fixed)
	}
}
