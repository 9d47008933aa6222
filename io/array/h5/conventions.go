package h5

import (
	"fmt"
	"path"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/convention"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

func (a *stored) readMeaning(file, dataset hdf5.Object) error {
	var groups []convention.Attributes
	// Some products keep these on the group, and weather radars in a group "what" beside the data.
	for _, name := range []string{path.Dir(a.Dataset), path.Join(path.Dir(a.Dataset), "what")} {
		if !file.Has(name) && name != "/" {
			continue
		}
		if group, err := file.Open(name); err == nil {
			defer group.Close()
			groups = append(groups, attributesOf(group, name))
		}
	}
	return convention.Apply(a.Array, attributesOf(dataset, ""), a.storage.Fill, groups...)
}

func attributesOf(object hdf5.Object, owner string) convention.Attributes {
	return convention.Attributes{Owner: owner, Names: object.AttributeNames(), Get: func(name string) (convention.Attribute, error) {
		a, err := object.Attribute(name)
		if err != nil {
			return convention.Attribute{}, damaged(err)
		}
		return convention.Attribute{Exists: a.Exists, Numbers: a.Numbers, Text: a.Text, Float: a.Element.Type.Kind == number.Float}, nil
	}}
}

const mincImage = "/minc-2.0/image/0/image"

// isScaledMINC recognises integers that MINC maps to another range in each slice.
func isScaledMINC(file hdf5.Object, a *array.Array) bool {
	return path.Base(a.Dataset) == "image" && a.Type.Kind != number.Float && file.Has(a.Dataset+"-max")
}

var minc = array.Foreign{Name: "MINC, whose integers stand for another range in each slice", Advice: "convert it",
	Script: `import h5py; g=h5py.File(a[1])["minc-2.0/image/0"]; v=g["image"]; t=np.iinfo(v.dtype); p,q=v.attrs.get("valid_range",(t.min,t.max)); ` +
		`l,h=(g[k][()] for k in ("image-min","image-max")); np.save(a[2],((v[()].T-float(p))/(float(q)-p)*(h-l).T+l.T).T)`}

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
	dense := array.Foreign{Advice: "make it dense",
		Script: `import h5py,scipy.sparse as s; g=h5py.File(a[1])[a[3]]; np.save(a[2],` + matrix + `.toarray())`}
	file, _, _ := group.Home()
	return fmt.Errorf("%s is a sparse matrix; %w", name, dense.Remedy(file, name))
}
