package array

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/cksvd/io/internal/hdf5"
)

// format is a kind of file that we do not read.
type format struct {
	name   string
	advice string
	// script is a line of Python that converts the file a[1] to the file a[2], whose name ends in suffix.
	script, suffix string
}

const (
	toNPY = ".npy"
	toH5  = ".h5" // for files of several arrays, which keep their names for --dataset

	saveIt = "load it in Python, and save the matrix with numpy.save"
)

var (
	matlab = format{"a MAT-file of version 5 or 7", "save it with -v7.3, or convert it, with rows as samples",
		`import h5py,scipy.io as s; h5py.File(a[2],"w").update({k:v for k,v in s.loadmat(a[1]).items() if isinstance(v,np.ndarray) and v.dtype.kind in "fiu"})`, toH5}
	netCDF3 = format{"classic netCDF", "convert it with nccopy -k nc4, or with NaN for missing cells",
		`import h5py,scipy.io as s; f=s.netcdf_file(a[1],mmap=False,maskandscale=True); h5py.File(a[2],"w").update({k:np.ma.filled(v[:]*1.0,np.nan) for k,v in f.variables.items() if v.shape and v.typecode()!="c"})`, toH5}
	npz = format{"an .npz archive", "unzip it to get its .npy files, or convert it",
		`import h5py; h5py.File(a[2],"w").update(np.load(a[1]))`, toH5}
	sparseNPZ = format{"a sparse matrix of SciPy", "make it dense",
		`import scipy.sparse as s; np.save(a[2],s.load_npz(a[1]).toarray())`, toNPY}
	safetensors = format{"safetensors", "convert its floats",
		`import h5py,json; b=np.memmap(a[1],"u1","r"); n=8+int(b[:8].view("<u8")[0]); T={"F16":"<f2","F32":"<f4","F64":"<f8","BF16":"<u2"}; ` +
			`w=lambda x:(x.astype("<u4")<<16).view("<f4") if x.dtype=="<u2" else x; ` +
			`h5py.File(a[2],"w").update({k:w(b[n:][slice(*t["data_offsets"])].view(T[t["dtype"]])).reshape(t["shape"]) for k,t in json.loads(bytes(b[8:n])).items() if t.get("dtype") in T})`, toH5}
	bfloat16 = format{"an array of two opaque bytes a value, which may be bfloat16", "if so, widen it",
		`np.save(a[2],(np.load(a[1]).view("<u2").astype("<u4")<<16).view("<f4"))`, toNPY}
	zarr = format{"a Zarr store", "convert the folder of one of its arrays",
		`import zarr; np.save(a[2],zarr.open_array(a[1],mode="r")[...])`, toNPY}
	nifti = format{"NIfTI", "convert it, and add --last-axis for one sample a voxel or --transpose for one a volume",
		`import nibabel; np.save(a[2],nibabel.load(a[1]).get_fdata())`, toNPY}
	minc = format{"MINC, whose integers stand for another range in each slice", "convert it",
		`import h5py; g=h5py.File(a[1])["minc-2.0/image/0"]; v=g["image"]; t=np.iinfo(v.dtype); p,q=v.attrs.get("valid_range",(t.min,t.max)); ` +
			`l,h=(g[k][()] for k in ("image-min","image-max")); np.save(a[2],((v[()].T-float(p))/(float(q)-p)*(h-l).T+l.T).T)`, toNPY}
	table = format{"text, such as CSV", "convert it, with skiprows=1 if it has a header",
		`np.save(a[2],np.loadtxt((l.replace(","," ") for l in open(a[1],encoding="utf-8-sig")),ndmin=2,skiprows=0))`, toNPY}
	picture = format{name: "an image", advice: "cut it into shards with cksvd-run patches"}
)

// signatures are tried in order.
var signatures = []struct {
	at    int
	magic string
	format
}{
	{0, "MATLAB 5", matlab},
	{0, "MATLAB 7.3", format{name: "a MAT-file cut short", advice: "copy it again"}},
	{0, "CDF\x05", format{name: "netCDF's CDF-5", advice: "convert it with nccopy -k nc4"}},
	{0, "CDF", netCDF3},
	{30, "indices.npy", sparseNPZ},
	{30, "row.npy", sparseNPZ},
	{344, "n+1\x00", nifti},
	{344, "ni1\x00", nifti},
	{4, "n+2\x00", nifti},
	{7, "\x00{\"", safetensors},
	{0, "\x0e\x03\x13\x01", format{name: "HDF4", advice: "convert it with h4toh5"}},
	{0, "version https://git-lfs", format{name: "a Git LFS pointer", advice: "run git lfs pull"}},
	{0, npyMagic, format{name: "a NumPy file", advice: "this must be HDF5"}},
	{0, "\x89PNG", picture},
	{0, "\xff\xd8\xff", picture},
	{0, "II*\x00", picture},
	{0, "MM\x00*", picture},
	{0, "II+\x00", picture},
	{0, "PAR1", format{name: "Parquet", advice: saveIt}},
	{0, "ARROW1", format{name: "Arrow", advice: saveIt}},
	{0, "SIMPLE  =", format{name: "FITS", advice: saveIt}},
	{0, "GRIB", format{name: "GRIB", advice: saveIt}},
	{0, "NRRD", format{name: "NRRD", advice: saveIt}},
	{0, "ENVI", format{name: "an ENVI header", advice: saveIt}},
	{8, "WAVE", format{name: "WAV audio", advice: saveIt}},
	{128, "DICM", format{name: "DICOM", advice: saveIt}},
	{208, "MAP ", format{name: "MRC", advice: saveIt}},
	{0, "\x80\x02", format{name: "a Python pickle", advice: saveIt}},
	{0, "\x80\x04\x95", format{name: "a Python pickle", advice: saveIt}},
	{0, "\x80\x05\x95", format{name: "a Python pickle", advice: saveIt}},
}

// recognise names the format of a file that begins with head.
func recognise(path, head string) format {
	for _, s := range signatures {
		if len(head) > s.at && strings.HasPrefix(head[s.at:], s.magic) {
			return s.format
		}
	}
	isZip := strings.HasPrefix(head, "PK\x03\x04")
	switch {
	case isZip && strings.Contains(head, "data.pkl"):
		return format{name: "a PyTorch file", advice: saveIt}
	case isZip && strings.Contains(head, ".npy"):
		return npz
	case isZip:
		return format{name: "a zip archive", advice: "unzip it"}
	case strings.HasPrefix(head, "\x1f\x8b"):
		if path != "" && recognise("", unzippedHead(path)) == nifti {
			return nifti
		}
		return format{name: "compressed as a whole", advice: "gunzip it"}
	case !strings.ContainsFunc(head[:max(0, len(head)-utf8.UTFMax)], isBinary):
		return table
	}
	return format{name: "of no format that we know", advice: "save the matrix with h5py, numpy.save or MATLAB's -v7.3"}
}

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
	head, _ := io.ReadAll(io.LimitReader(unzipped, headBytes))
	return string(head)
}

// IsZarr reports whether a folder is an array or a group of Zarr.
func IsZarr(dir string) bool {
	return slices.ContainsFunc([]string{".zarray", ".zgroup", "zarr.json"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// foreign refuses a file by its format's name.
func foreign(f format, path string) error { return fmt.Errorf("it is %s; %s", f.name, f.remedy(path)) }

// remedy ends in a command, if there is one, so that it can be pasted.
func (f format) remedy(path string, more ...string) string {
	if f.script == "" {
		return f.advice
	}
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	command := []string{"python3", "-c", "from sys import argv as a; import numpy as np; " + f.script, path, stem + "-converted" + f.suffix}
	command = append(command, more...)
	for i, word := range command {
		if strings.ContainsFunc(word, func(c rune) bool {
			return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-_./", c)
		}) {
			command[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return f.advice + ": " + strings.Join(command, " ")
}

// sparseError knows the layouts of AnnData, of 10x Genomics, whose columns are the samples, and of MATLAB.
func sparseError(group hdf5.Object, name string) error {
	matrix := `s.csr_matrix((g["data"],g["indices"],g["indptr"]))`
	switch shape := sparseShape(group); {
	case group.Has("jc"):
		matrix = `s.csr_matrix((g["data"],g["ir"],g["jc"]),(len(g["jc"])-1,int(g.attrs["MATLAB_sparse"])))`
	case group.Has("shape"):
		matrix = `s.csc_matrix((g["data"],g["indices"],g["indptr"]),g["shape"][:]).T`
	case shape != nil && text(group, "encoding-type") == "csc_matrix":
		matrix = `s.csc_matrix((g["data"],g["indices"],g["indptr"]),g.attrs["shape"])`
	case shape != nil:
		matrix = `s.csr_matrix((g["data"],g["indices"],g["indptr"]),g.attrs["shape"])`
	}
	dense := format{advice: "make it dense", suffix: toNPY,
		script: `import h5py,scipy.sparse as s; g=h5py.File(a[1])[a[3]]; np.save(a[2],` + matrix + `.toarray())`}
	file, _, _ := group.Home()
	return fmt.Errorf("%s is a sparse matrix; %s", name, dense.remedy(file, name))
}
