package input

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestFilesOfOneNameAreToldApart(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a/x.png", "b/x.png", "b/deep/x.png"} {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	found, err := FindImages([]string{filepath.Join(dir, "a"), filepath.Join(dir, "b")})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, file := range found.Files {
		names = append(names, file.Name)
	}
	if !slices.Equal(names, []string{"x.png", "deep/x.png", "b/x.png"}) {
		t.Errorf("the names are %q", names)
	}
}

func TestOurOwnHiddenFilesArePassedOverInSilence(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"x.png", ".y.png", ".cksvd-lock"} {
		if err := os.WriteFile(name, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if found, err := FindImages([]string{"."}); err != nil || found.Others() != ".y.png" {
		t.Errorf("found %v, %v", found, err)
	}
}

func TestNaturalOrder(t *testing.T) {
	want := []string{"", "1", "a", "a01", "a1", "a1b", "a2", "a10", "a10-9", "a10-10", "a99999999999999999999998", "a99999999999999999999999", "b"}
	for i, a := range want {
		for _, b := range want[i+1:] {
			if naturalOrder(a, b) >= 0 || naturalOrder(b, a) <= 0 {
				t.Errorf("%q should precede %q", a, b)
			}
		}
	}
}
