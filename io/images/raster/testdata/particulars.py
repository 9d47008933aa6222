"""Writes files that say more than their pixels into the folder that is named."""

import json
import os
import sys
import zlib

import h5py
import nibabel
import numpy as np
import tifffile
import zarr

os.chdir(sys.argv[1])
values = np.random.default_rng(1).integers(0, 9, (5, 2, 16, 18), dtype="u1")

timed = nibabel.Nifti1Image(values, None)
timed.header.set_zooms((1, 1, 1, 2.5))
timed.header["descrip"] = b"a scan"
timed.header.extensions.append(nibabel.nifti1.Nifti1Extension(6, b"a note"))
nibabel.save(timed, "timed.nii")
sized = nibabel.Nifti2Image(values[0], None)
sized.header.set_zooms((2, 3, 4))
nibabel.save(sized, "sized.nii")

cube = np.arange(125, dtype="u1").reshape(5, 5, 5)
nibabel.save(nibabel.Nifti1Image(cube, None), "cube.nii")
np.save("cube.npy", cube)
tifffile.imwrite("cube.tif", cube.T, metadata={"axes": "ZYX"})

zarr.save_group("timed.zarr", full=values[0])
axes = [{"name": "t", "type": "time", "unit": "second"}, {"name": "y"}, {"name": "x"}]
zarr.open_group("timed.zarr").attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": [{"path": "full"}]}]
zarr.save_array("lettered.zarr", values)
zarr.open_array("lettered.zarr").attrs["axes"] = "zcyx"

tags = json.dumps({"axes": [{"key": key, "resolution": 0.5} for key in "zcyx"]})
for name, attributes in {"sized.h5": {"axistags": tags}, "lettered.h5": {"axes": "ZCYX"}}.items():
    with h5py.File(name, "w") as file:
        file.create_dataset("raw", data=values).attrs.update(attributes)

tifffile.imwrite("alpha_first.tif", values[:, 0].T, photometric="rgb", extrasamples=[2, 0], planarconfig="contig")

# The damage is a stream that goes on past its strip, and does not match its checksum.
for name, predictor in {"plain": None, "predicted": True}.items():
    tifffile.imwrite(name + ".tif", values[0, 0], compression="zlib", predictor=predictor)
    with open(name + ".tif", "rb") as sound, tifffile.TiffFile(name + ".tif") as tiff:
        content = bytearray(sound.read())
        at, size = tiff.pages[0].dataoffsets[0], tiff.pages[0].databytecounts[0]
    longer = zlib.compress(bytes(2 * values[0, 0].size))[:-4]
    content[at : at + size] = longer.ljust(size, b"\0")
    with open(name + "-damaged.tif", "wb") as damaged:
        damaged.write(content)
