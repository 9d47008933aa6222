package main

import (
	"encoding/json"
	"fmt"
	"html"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// probe shows the report in a frame, and prints what the browser made of it.
const probe = `<iframe src="report.html" width="WIDTH" height="900"></iframe><pre></pre><script>
onload = () => {
	const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
	const drawn = element => element.getBoundingClientRect().width > 0 && element.getBoundingClientRect().height > 0;
	document.querySelector("pre").textContent = JSON.stringify({
		Title: page.querySelector("h1").innerText,
		Text: page.body.textContent,
		Pictures: all("img").filter(img => img.naturalWidth > 0 && drawn(img)).length,
		Charts: all("svg").filter(svg => [...svg.querySelectorAll("path")].some(drawn)).length,
		Bars: all(".bar .phase0").filter(drawn).length,
		Foreign: all("script, link, [href], [onerror], [src]:not([src^='data:'])").length,
		Overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
	});
};
</script>`

type renderedPage struct {
	Title, Text                     string
	Pictures, Charts, Bars, Foreign int
	Overflows                       bool
}

func renderReport(t *testing.T, width, model string) (page renderedPage) {
	t.Helper()
	dir := t.TempDir()
	mustRun(t, "report", model, "--out", filepath.Join(dir, "report.html"))
	if err := os.WriteFile(filepath.Join(dir, "probe.html"), []byte(strings.Replace(probe, "WIDTH", width, 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	profile, err := os.MkdirTemp("", "cksvd-chromium-") // its helpers may write here after it has gone
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(profile)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files", "--user-data-dir=" + profile, "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom := startCommand(t, exec.Command("chromium", append(args, "file://"+filepath.Join(dir, "probe.html"))...)).wait().expect(t, 0).stdout
	_, printed, _ := strings.Cut(dom, "<pre>")
	printed, _, _ = strings.Cut(printed, "</pre>")
	if err := json.Unmarshal([]byte(html.UnescapeString(printed)), &page); err != nil {
		t.Fatalf("%v in:\n%s", err, dom)
	}
	if page.Title != model || page.Foreign != 0 || page.Overflows {
		t.Errorf("%+v", page)
	}
	return page
}

func TestReportInChromium(t *testing.T) {
	require(t, "chromium")
	dir := t.TempDir()
	const markup = `<img src=x onerror=alert(1)> & "co" {{.}}`
	shards, model := filepath.Join(dir, markup), filepath.Join(dir, "<script>.h5")
	mustRun(t, "patches", savePNG(t, dir, "a.png", waves(50, 50, 5)), "--out", shards)
	mustRun(t, "train", shards, "--holdout", shards, "--out", model, "--atoms", "20", "--sparsity", "3", "--iters", "6", "--ranks", "2")
	page := renderReport(t, "1200", model)
	if page.Charts != 3 || page.Bars != 2 || page.Pictures != 20+2*8 {
		t.Errorf("%d charts, %d pictures, and bars for %d ranks", page.Charts, page.Pictures, page.Bars)
	}
	for _, text := range []string{markup, "held out", "mid-gray", "relative error", "mutual coherence", "8 × 8 × 1, mean removed", "sparsity3"} {
		if !strings.Contains(page.Text, text) {
			t.Errorf("%q is not in:\n%s", text, page.Text)
		}
	}

	bare := saveArray(t, filepath.Join(dir, "atoms.npy"), []float64{3, 4, 0, 0, 0, 1, -2, 0, 0}, 3, 3)
	if page = renderReport(t, "380", bare); page.Charts != 1 || !strings.Contains(page.Text, "0.6000, between atoms 0 and 2") || !strings.Contains(page.Text, "gray line") {
		t.Errorf("%+v", page)
	}
}

func TestReportRefusals(t *testing.T) {
	dir := t.TempDir()
	model, out := saveArray(t, filepath.Join(dir, "atoms.npy"), []float64{1, 2, 3, 4}, 1, 4), filepath.Join(dir, "report.html")
	mustRefuse(t, []string{"report", model, "--out", model}, "also an input")
	mustRefuse(t, []string{"report", model, "--out", out, "--patch-shape", "3,3"}, "--patch-shape", "4 values")
	mustRun(t, "report", model, "--out", out, "--patch-shape", "2,2")
}

// expectReportAsScore compares the relative error of the page's first model.
func (f folder) expectReportAsScore(report, score string) {
	f.t.Helper()
	var want struct {
		Error float64 `json:"relative_error"`
	}
	f.mustRun("score --json "+score).decode(f.t, &want)
	f.mustRun("report --out page.html " + report)
	page, err := os.ReadFile(f.path("page.html"))
	f.check(err)
	got := regexp.MustCompile(`‖Y‖ is <b>([^<]*)`).FindAllSubmatch(page, -1)
	if len(got) != strings.Count(report, ".h5") || string(got[0][1]) != fmt.Sprintf("%.4g", want.Error) {
		f.t.Errorf("report %s has the relative errors %q, and score gives %g for the first", report, got, want.Error)
	}
}

func TestReportCodesSamplesAsScoreDoes(t *testing.T) {
	f := newFolder(t)
	savePNG(t, f.dir, "a.png", waves(30, 30, 5))
	f.mustRun("patches a.png --size 4 --out centred")
	f.mustRun("patches a.png --size 4 --out raw --keep-mean")
	f.mustRun("train centred --out m.h5 --atoms 4 --sparsity 1 --iters 3")
	f.expectReportAsScore("m.h5", "centred --dict m.h5")
	f.expectReportAsScore("m.h5 --samples raw", "raw --dict m.h5")

	holed := gaussian(600*6, 1)
	for i := 0; i < len(holed); i += 25 {
		holed[i] = math.NaN()
	}
	f.writeShard("holed.h5", 6, holed)
	for _, missing := range []string{"skip", "mask"} {
		f.mustRun("train holed.h5 --out m.h5 --atoms 8 --mean-sparsity 2 --iters 3 --missing " + missing)
		f.expectReportAsScore("m.h5", "holed.h5 --dict m.h5")
	}
}
