package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../../"

var (
	fence       = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	link        = regexp.MustCompile(`(!?)\[[^\]]*\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, err := filepath.Glob(root + pattern)
		must(t, err)
		paths = append(paths, matches...)
	}
	return paths
}

func prose(t *testing.T, page string) string { return fence.ReplaceAllString(read(t, page), "") }

// anchors are those that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range glob(t, "*.md", "docs/*.md", "docs/*/*.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor, _ := strings.Cut(match[2], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil && !strings.Contains(file, "://") {
				t.Errorf("%s: there is no %s", page, file)
			} else if err == nil && anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s: there is no heading for %s", page, match[2])
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := read(t, root+"README.md")
	for _, page := range glob(t, "docs/*.md", "docs/*/*.md") {
		if name := strings.TrimPrefix(page, root); !strings.Contains(readme, "("+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
	}
}
