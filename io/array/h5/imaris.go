package h5

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/hdf5"
)

// Imaris has a volume for each time and channel, padded to whole chunks, and smaller copies of them all.
const imarisLevel = "/DataSet/ResolutionLevel 0"

func isImaris(file hdf5.Object) bool { return file.Has("DataSet") && opens(file, imarisLevel) }

// countLinks counts those of a group that start with prefix. It gives 1 at least, so that opening that one tells what is wrong.
func countLinks(file hdf5.Object, group, prefix string) int64 {
	object, err := file.Open(group)
	if err != nil {
		return 1
	}
	defer object.Close()
	links, _ := object.Links()
	return int64(max(len(slices.DeleteFunc(links, func(link string) bool { return !strings.HasPrefix(link, prefix) })), 1))
}

// imarisText reads an attribute of a group, which Imaris stores letter by letter.
func imarisText(file hdf5.Object, group, name string) string {
	object, err := file.Open(group)
	if err != nil {
		return ""
	}
	defer object.Close()
	a, _ := object.Attribute(name)
	return strings.Join(a.Texts, "")
}

// describeImaris gives the volumes of full resolution as one array, or only the one that is named. It leaves out their padding.
func describeImaris(file hdf5.Object, filePath, only string) (*array.Array, error) {
	name := func(t, c int64) string { return fmt.Sprintf("%s/TimePoint %d/Channel %d/Data", imarisLevel, t, c) }
	times, channels := int64(1), int64(1)
	if only == "" {
		times, channels = countLinks(file, imarisLevel, "TimePoint "), countLinks(file, imarisLevel+"/TimePoint 0", "Channel ")
	}
	var parts []*array.Array
	var sides []int64
	for i := range times * channels {
		part, err := describe(file, filePath, cmp.Or(only, name(i/channels, i%channels)), 0)
		if err != nil {
			return nil, err
		}
		own := slices.Clone(part.Shape)
		for axis := 0; axis < 3 && len(own) == 3; axis++ {
			if n, err := strconv.ParseInt(imarisText(file, path.Dir(part.Dataset), "ImageSize"+"ZYX"[axis:axis+1]), 10, 64); err == nil {
				own[axis] = n
			}
		}
		if parts = append(parts, part); i == 0 {
			sides = own
		}
		if len(own) != 3 || slices.Min(own) < 1 || own[0] > part.Shape[0] || own[1] > part.Shape[1] || own[2] > part.Shape[2] ||
			!slices.Equal(own, sides) || part.Type != parts[0].Type || !slices.Equal(part.Chunk, parts[0].Chunk) {
			return nil, fmt.Errorf("by Imaris's description %s is %s, which does not fit its data or the other volumes", part.Dataset, array.FormatShape(own))
		}
	}
	a := *parts[0]
	a.Shape, a.Look, a.Run, a.Obstacle = sides, array.Look{Axes: "ZYX"}, nil, "it is stored with padding"
	if a.Chunk == nil {
		a.Chunk = []int64{1, sides[1], sides[2]}
	}
	for i, n := range []int64{channels, times} {
		if n > 1 {
			a.Dataset, a.Axes, a.Shape, a.Chunk = imarisLevel, "CT"[i:i+1]+a.Axes, append([]int64{n}, a.Shape...), append([]int64{1}, a.Chunk...)
		}
	}
	a.Open = func() (array.Source, error) { return volumes{parts, array.Strides(a.Shape[:len(a.Shape)-3])}, nil }
	if strings.HasPrefix(a.Dataset, imarisLevel) && file.Has("DataSetInfo") {
		const image = "/DataSetInfo/Image"
		var spacing [3]float64
		for axis, n := range sides {
			low, _ := strconv.ParseFloat(imarisText(file, image, fmt.Sprint("ExtMin", 2-axis)), 64)
			high, _ := strconv.ParseFloat(imarisText(file, image, fmt.Sprint("ExtMax", 2-axis)), 64)
			spacing[axis] = (high - low) / float64(n)
		}
		a.SetSpacing(spacing[:], cmp.Or(imarisText(file, image, "Unit"), "um"))
		a.Note("Imaris's metadata")
	}
	return &a, nil
}

// volumes opens one for each read, since there may be thousands.
type volumes struct {
	parts   []*array.Array
	strides []int64 // of the axes that count them
}

func (v volumes) Read(r array.Region, room *array.Room) ([]byte, []int64, error) {
	source, err := v.parts[array.Offset(r.Origin, v.strides)].Open()
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	lead := len(v.strides)
	values, strides, err := source.Read(array.Region{Origin: r.Origin[lead:], Extent: r.Extent[lead:]}, room)
	return values, append(make([]int64, lead), strides...), err
}

func (volumes) Close() {}
