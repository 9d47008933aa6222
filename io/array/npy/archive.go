package npy

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/cksvd/io/array"
)

// DescribeArchive gives the named array of an .npz file, or the only plausible matrix if dataset is empty.
func DescribeArchive(path, dataset string) ([]*array.Array, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("it is a damaged .npz archive (%w); copy or save it again", err)
	}
	defer archive.Close()
	var members []array.Member
	var arrays []*array.Array
	var errs []error
	for i, file := range archive.File {
		if name, isArray := strings.CutSuffix(file.Name, ".npy"); isArray {
			a, err := describeMember(path, i, file)
			members, arrays, errs = append(members, array.Member{Name: name, Shape: a.Shape}), append(arrays, a), append(errs, err)
		}
	}
	i, others, err := array.Choose(members, dataset)
	if err != nil {
		return nil, err
	} else if errs[i] != nil {
		return nil, fmt.Errorf("%s: %w", members[i].Name, errs[i])
	}
	arrays[i].Dataset = members[i].Name
	arrays[i].PassOver(others)
	return arrays[i : i+1], nil
}

// describeMember gives the shape even of an array that it refuses, so that no lesser one is read in its place.
func describeMember(path string, index int, file *zip.File) (*array.Array, error) {
	stream, err := file.Open()
	if err != nil {
		return &array.Array{Shape: []int64{2, 2}}, err
	}
	defer stream.Close()
	a, err := readHeader(stream, path)
	switch {
	case errors.Is(err, errHeader):
		return &array.Array{Shape: []int64{2, 2}}, err
	case err != nil:
		return cmp.Or(a, new(array.Array)), err
	case file.UncompressedSize64 < uint64(a.Run.Offset+a.Bytes()):
		return a, errHeader
	case file.Method != zip.Store:
		a.SetStream(func() (io.ReadCloser, error) { return openMember(path, index) })
		return a, nil
	}
	start, err := file.DataOffset()
	a.Run.Offset += start
	return a, cmp.Or(err, a.CheckLength())
}

func openMember(path string, index int) (io.ReadCloser, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	stream, err := io.Reader(nil), io.ErrUnexpectedEOF
	if index < len(archive.File) {
		stream, err = archive.File[index].Open()
	}
	if err != nil {
		archive.Close()
		return nil, err
	}
	return array.Closing(stream, archive), nil
}
