package raster

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/array/tiff"
)

// profile gives the colour profile, if it is one of such pixels.
func (i Info) profile() []byte {
	space := map[int]string{1: "GRAY", 3: "RGB "}[i.Channels]
	if i.RGB || i.Palette != nil {
		space = "RGB "
	} else if i.TIFF != nil && i.TIFF.Photometric == tiff.Inks {
		space = "CMYK"
	}
	if len(i.Profile) < 20 || string(i.Profile[16:20]) != space || i.IsArray() || i.Format == "bmp" {
		return nil
	}
	return i.Profile
}

// loseExtras names all that the input says, and the output does not.
func (w *Writer) loseExtras() {
	var lost []string
	if w.like.Profile != nil && w.to.profile() == nil {
		lost = append(lost, "the colour profile")
	}
	if w.like.Palette != nil && (w.to.Palette == nil || w.to.IsArray()) {
		lost = append(lost, "the palette")
	}
	for _, e := range w.like.Extras {
		described := e.Format == tiff.Described && w.to.Format == "tiff" && w.to.TIFF != nil && !w.to.TIFF.Undescribed
		if e.Format != w.to.Format && !described && e.Name != "" && !slices.Contains(lost, e.Name) {
			lost = append(lost, e.Name)
		}
	}
	if w.Source != nil {
		for _, path := range sidecars(w.Source.Path) {
			if _, err := os.Stat(path); err == nil {
				lost = append(lost, "what "+filepath.Base(path)+" says")
			}
		}
	}
	if lost != nil {
		w.lose("does not keep %s", strings.Join(lost, ", "))
	}
}

// sidecars are where a map may have its place, or more of its metadata.
func sidecars(path string) []string {
	ext := filepath.Ext(path)
	stem, paths := strings.TrimSuffix(path, ext), []string{path + ".aux.xml", path + "w"}
	if len(ext) > 2 { // as in .tfw
		paths = append(paths, stem+ext[:2]+ext[len(ext)-1:]+"w")
	}
	return append(paths, stem+".wld", stem+".prj", stem+".RPB", stem+"_RPC.TXT")
}
