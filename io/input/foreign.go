package input

import (
	"compress/gzip"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/cksvd/io/array"
)

const saveIt = "load it in Python, and save the matrix with numpy.save"

var (
	matlab = array.Foreign{Name: "a MAT-file of version 5 or 7", Advice: "save it with -v7.3, or convert it, with rows as samples",
		Script: `import h5py,scipy.io as s; h5py.File(a[2],"w").update({k:v for k,v in s.loadmat(a[1]).items() if isinstance(v,np.ndarray) and v.dtype.kind in "fiu"})`, Several: true}
	netCDF3 = array.Foreign{Name: "classic netCDF", Advice: "convert it with nccopy -k nc4, or with NaN for missing cells",
		Script: `import h5py,scipy.io as s; f=s.netcdf_file(a[1],mmap=False,maskandscale=True); h5py.File(a[2],"w").update({k:np.ma.filled(v[:]*1.0,np.nan) for k,v in f.variables.items() if v.shape and v.typecode()!="c"})`, Several: true}
	sparseNPZ = array.Foreign{Name: "a sparse matrix of SciPy", Advice: "make it dense",
		Script: `import scipy.sparse as s; np.save(a[2],s.load_npz(a[1]).toarray())`}
	niftiPair = array.Foreign{Name: "the header of a NIfTI pair (.hdr and .img)", Advice: "make one .nii file of the two, as with nibabel's nib-convert"}
	table     = array.Foreign{Name: "text, such as CSV", Advice: "convert it, with skiprows=1 if it has a header",
		Script: `np.save(a[2],np.loadtxt((l.replace(","," ") for l in open(a[1],encoding="utf-8-sig")),ndmin=2,skiprows=0))`}
)

// signatures are tried in order.
var signatures = []struct {
	at    int
	magic string
	array.Foreign
}{
	{0, "MATLAB 5", matlab},
	{0, "MATLAB 7.3", array.Foreign{Name: "a MAT-file cut short", Advice: "copy it again"}},
	{0, "CDF\x05", array.Foreign{Name: "netCDF's CDF-5", Advice: "convert it with nccopy -k nc4"}},
	{0, "CDF", netCDF3},
	{30, "indices.npy", sparseNPZ},
	{30, "row.npy", sparseNPZ},
	{344, "ni1\x00", niftiPair},
	{4, "ni2\x00", niftiPair},
	{0, "\x0e\x03\x13\x01", array.Foreign{Name: "HDF4", Advice: "convert it with h4toh5"}},
	{0, "version https://git-lfs", array.Foreign{Name: "a Git LFS pointer", Advice: "run git lfs pull"}},
	{0, "PAR1", array.Foreign{Name: "Parquet", Advice: saveIt}},
	{0, "ARROW1", array.Foreign{Name: "Arrow", Advice: saveIt}},
	{0, "SIMPLE  =", array.Foreign{Name: "FITS", Advice: saveIt}},
	{0, "GRIB", array.Foreign{Name: "GRIB", Advice: saveIt}},
	{0, "NRRD", array.Foreign{Name: "NRRD", Advice: saveIt}},
	{0, "ENVI", array.Foreign{Name: "an ENVI header", Advice: saveIt}},
	{8, "WAVE", array.Foreign{Name: "WAV audio", Advice: saveIt}},
	{128, "DICM", array.Foreign{Name: "DICOM", Advice: saveIt}},
	{208, "MAP ", array.Foreign{Name: "MRC", Advice: saveIt}},
	{0, "\x80\x02", array.Foreign{Name: "a Python pickle", Advice: saveIt}},
	{0, "\x80\x04\x95", array.Foreign{Name: "a Python pickle", Advice: saveIt}},
	{0, "\x80\x05\x95", array.Foreign{Name: "a Python pickle", Advice: saveIt}},
}

// recognise names the format of a file that begins with head.
func recognise(head string) array.Foreign {
	for _, s := range signatures {
		if len(head) > s.at && strings.HasPrefix(head[s.at:], s.magic) {
			return s.Foreign
		}
	}
	switch {
	case isZip(head) && strings.Contains(head, "data.pkl"):
		return array.Foreign{Name: "a PyTorch file", Advice: saveIt}
	case isZip(head):
		return array.Foreign{Name: "a zip archive", Advice: "unzip it"}
	case isGzip(head):
		return array.Foreign{Name: "compressed as a whole", Advice: "gunzip it"}
	case !strings.ContainsFunc(head[:max(0, len(head)-utf8.UTFMax)], isBinary):
		return table
	}
	return array.Foreign{Name: "of no format that we know", Advice: "save the matrix with h5py, numpy.save or MATLAB's -v7.3"}
}

func isZip(head string) bool    { return strings.HasPrefix(head, "PK\x03\x04") }
func isGzip(head string) bool   { return strings.HasPrefix(head, "\x1f\x8b") }
func isSparse(head string) bool { return recognise(head) == sparseNPZ }

func isBinary(c rune) bool { return c == utf8.RuneError || unicode.IsControl(c) && !unicode.IsSpace(c) }

func unzippedHead(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return ""
	}
	head, _ := io.ReadAll(io.LimitReader(unzipped, array.HeadBytes))
	return string(head)
}
