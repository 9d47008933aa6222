"""Writes files as instruments and libraries do, and checks our copies of them with those libraries.

    kinds.py make DIR    NAME, and NAME.want.npy: frames x depth x rows x columns x channels
    kinds.py check DIR   compares each copy/NAME with NAME
"""

import struct
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import tifffile
from PIL import Image

action, folder = sys.argv[1], Path(sys.argv[2])
random = np.random.default_rng(1)
H, W = 37, 45
RAMP = np.arange(256, dtype="u2") * 257
BLUE = np.stack([0 * RAMP, 0 * RAMP, RAMP])
GEO = [
    (33550, "d", 3, (30.0, 30.0, 0.0)),
    (33922, "d", 6, (0, 0, 0, 4e5, 5e6, 0)),
    (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
    (34737, "s", 0, "WGS 84|"),
]


def noise(dtype, *shape):
    if np.dtype(dtype).kind == "f":
        return random.normal(size=shape).astype(dtype)
    limits = np.iinfo(dtype)
    return random.integers(max(limits.min, -(2**40)), min(limits.max, 2**40), shape).astype(dtype)


def want(name, values, axes):
    """Axes has F, Z, Y, X and C. Several Fs are flattened."""
    for letter in "FZYXC":
        if letter not in axes:
            values, axes = values[None], letter + axes
    values = values.transpose([i for letter in "FZYXC" for i, axis in enumerate(axes) if axis == letter])
    np.save(folder / f"{name}.want.npy", values.reshape(-1, *values.shape[-4:]).astype("f8"))


def tiff(name, values, axes, read=None, **options):
    tifffile.imwrite(folder / name, values, **options)
    want(name, values if read is None else read, axes)


def recode(name, source, *options):
    subprocess.run(["tiffcp", *options, folder / source, folder / name], check=True, capture_output=True)
    (folder / f"{name}.want.npy").write_bytes((folder / f"{source}.want.npy").read_bytes())


def patch(name, old, new):
    content = (folder / name).read_bytes()
    assert old in content and len(old) == len(new)
    (folder / name).write_bytes(content.replace(old, new))


def make_types_and_layouts():
    for dtype in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]:
        tiff(f"{dtype}.tif", noise(dtype, H, W), "YX")
        tiff(f"{dtype}-big-endian.tif", noise(dtype, 2, H, W), "ZYX", byteorder=">", bigtiff=True, rowsperstrip=5)
        tiff(f"{dtype}-tiles.tif", noise(dtype, H, W), "YX", byteorder=">", tile=(16, 32), compression="zlib")
    for name, options in {"lzw": ["-c", "lzw:2"], "packbits": ["-c", "packbits"], "zstd": ["-c", "zstd", "-r", "3"]}.items():
        recode(f"{name}.tif", "u2-big-endian.tif", *options)
    recode("float-predictor.tif", "f4.tif", "-c", "zip:3")
    gray = {"photometric": "minisblack"}
    tiff("rgb.tif", noise("u1", H, W, 3), "YXC")
    tiff("planes.tif", noise("f4", 3, H, W), "CYX", photometric="rgb", planarconfig="separate")
    tiff("plane-tiles.tif", noise("i2", 2, 6, H, W), "ZCYX", planarconfig="separate", tile=(16, 16), compression="zlib", **gray)
    tiff("two.tif", noise("u2", H, W, 2), "YXC", planarconfig="contig", **gray)
    tiff("bands.tif", noise("u2", H, W, 13), "YXC", planarconfig="contig", **gray)
    tiff("narrow-pages.tif", noise("u2", H, W, 5), "YXC", **gray)
    tiff("one-last.tif", noise("u2", H, W, 1), "YXC")
    tiff("rgbn.tif", noise("u2", H, W, 4), "YXC", photometric="rgb", extrasamples=[0])
    tiff("cmyk.tif", noise("u1", H, W, 4), "YXC", photometric="separated")
    rgba = noise("u2", H, W, 4) | 1
    tiff("rgba.tif", rgba, "YXC", read=rgba[..., :3], photometric="rgb")
    tiff("gray-alpha.tif", rgba[..., :2].T, "CYX", read=rgba[..., :1].T, planarconfig="separate", extrasamples=[2], **gray)
    smooth = np.add.outer(np.arange(48), np.arange(48))[..., None] * np.array([1, 2, 1]) + 20
    tifffile.imwrite(folder / "source", smooth.astype("u1"))
    subprocess.run(["tiffcp", "-c", "jpeg", "-r", "16", folder / "source", folder / "jpeg.tif"], check=True)
    want("jpeg.tif", np.array(Image.open(folder / "jpeg.tif").convert("RGB")), "YXC")
    twelve = random.integers(0, 4096, (H, W))
    packed = np.packbits((twelve[..., None] >> np.arange(11, -1, -1) & 1).reshape(H, -1).astype("u1"), axis=1)
    tiff("twelve.tif", packed, "YX", read=twelve, metadata=None)
    patch("twelve.tif", struct.pack("<HHII", 256, 4, 1, packed.shape[1]), struct.pack("<HHII", 256, 4, 1, W))
    patch("twelve.tif", struct.pack("<HHIH", 258, 3, 1, 8), struct.pack("<HHIH", 258, 3, 1, 12))


def make_meanings():
    levels = noise("u1", H, W)
    tiff("blue.tif", levels, "YX", colormap=BLUE)
    tiff("labels.tif", levels, "YX", colormap=noise("u2", 3, 256), imagej=True)
    tiff("blue16.tif", noise("u2", H, W), "YX", colormap=BLUE.repeat(256, axis=1))
    tiff("inverted.tif", noise("u2", H, W), "YX", photometric="miniswhite")
    colours = noise("u2", 3, 256)
    tiff("indexed.tif", levels, "YXC", read=colours.T[levels] >> 8, colormap=colours)
    for dtype, marker in {"i2": "-9999", "u1": "0", "f4": "-3.40282346639e+38"}.items():
        values = noise(dtype, H, W)
        values[3:9, 5] = float(marker)
        read = np.where(values == values[3, 5], np.nan, values.astype("f8"))
        tiff(f"no-data-{dtype}.tif", values, "YX", read=read, extratags=[*GEO, (42113, "s", 0, marker)])
    tiles = noise("i2", 2, 16, 16).clip(0)
    sparse = {"shape": (16, 48), "dtype": "i2", "tile": (16, 16), "extratags": [(42113, "s", 0, "-1")]}
    tiff("sparse.tif", iter([tiles[0], None, tiles[1]]), "YX", read=np.hstack([tiles[0], np.full((16, 16), np.nan), tiles[1]]), compression="zlib", **sparse)
    tiff("centimetres.tif", levels, "YX", resolution=(1e4 / 0.65, 1e4 / 0.325), resolutionunit="centimeter")
    tiff("twice.tif", noise("u2", H, W), "YX", description="my sample")


def make_stacks():
    fiji = {"imagej": True, "resolution": (8, 8)}
    said = {"unit": "um", "spacing": 0.5}
    tiff("imagej.tif", noise("f4", 4, H, W), "ZYX", metadata={"axes": "ZYX", **said}, **fiji)
    tiff("imagej-rgb.tif", noise("u1", 4, H, W, 3), "ZYXC", metadata={"axes": "ZYXS"}, **fiji)
    luts = {"axes": "TZCYX", "LUTs": [(BLUE >> 8).astype("u1")] * 2, "Ranges": (1.0, 2.0, 3.0, 4.0), **said}
    tiff("hyperstack.tif", noise("u2", 3, 4, 2, H, W), "FZCYX", byteorder=">", metadata=luts, **fiji)
    tiff("imagej-4gb.tif", noise("u2", 5, 2, H, W), "ZCYX", byteorder=">", truncate=True, metadata={"axes": "TCYX"}, **fiji)
    tiff("truncated.tif", noise("u2", 5, H, W), "ZYX", truncate=True)
    tiff("shaped.tif", noise("u2", 2, 5, H, W), "FZYX")
    sizes = {"PhysicalSizeX": 0.1, "PhysicalSizeY": 0.1, "PhysicalSizeZ": 0.5}
    tiff("z.ome.tif", noise("u2", 5, 2, H, W), "ZCYX", metadata={"axes": "ZCYX", **sizes})
    pages = noise("u2", 6, H, W)
    with tifffile.TiffWriter(folder / "appended.tif") as out:
        for page in pages:
            out.write(page)
            out.write(page[::4, ::4], subfiletype=1)
    want("appended.tif", pages, "ZYX")
    # Micro-Manager: two descriptions, and pages in the order of their taking, here depth before channel.
    entries = "".join(
        f'<TiffData FirstC="{i // 3}" FirstZ="{i % 3}" FirstT="0" IFD="{i}" PlaneCount="1">'
        '<UUID FileName="MMStack.ome.tif">urn:uuid:1</UUID></TiffData>'
        for i in range(6)
    )
    ome = (
        '<?xml version="1.0" encoding="UTF-8"?><OME UUID="urn:uuid:1"><Image ID="Image:0"><Pixels ID="Pixels:0" '
        f'DimensionOrder="XYCZT" Type="uint16" SizeX="{W}" SizeY="{H}" SizeC="2" SizeZ="3" SizeT="1">'
        f"{entries}</Pixels></Image></OME>"
    )
    second = "ImageJ=1.51\nchannels=2\nslices=3\n"
    tifffile.imwrite(folder / "MMStack.ome.tif", pages, description=ome, metadata=None, extratags=[(271, "s", 0, second, True)])
    patch("MMStack.ome.tif", struct.pack("<HHI", 271, 2, len(second) + 1), struct.pack("<HHI", 270, 2, len(second) + 1))
    want("MMStack.ome.tif", pages.reshape(2, 3, H, W).transpose(1, 0, 2, 3), "ZCYX")


def make_arrays_and_pictures():
    for name, (values, axes) in {
        "signal": (noise("f8", 500), "X"),
        "last": (noise("u1", H, W, 3), "YXC"),
        "first": (noise("i2", 3, H, W), "CYX"),
        "fortran": (np.asfortranarray(noise("f4", 5, H, W)), "ZYX"),
        "movie": (noise("f2", 2, 5, H, W), "FZYX"),
    }.items():
        np.save(folder / f"{name}.npy", values)
        want(f"{name}.npy", values, axes)
    with h5py.File(folder / "chunks.h5", "w") as file:
        volume = file.create_dataset("Y", data=noise("u2", 9, H, W), chunks=(2, 16, 16), compression="gzip")
        volume.attrs["element_size_um"] = [2, 0.25, 0.25]
        want("chunks.h5", volume[()], "ZYX")
    with h5py.File(folder / "fill.h5", "w") as file:
        values = noise("i2", H, W).clip(0) - 1
        file.create_dataset("Y", data=values).attrs.update({"_FillValue": -1, "element_size_um": [3, 3]})
        want("fill.h5", np.where(values < 0, np.nan, values), "YX")
    for mode, channels in {"L": 1, "LA": 1, "RGB": 3, "RGBA": 3}.items():
        values = noise("u1", H, W, len(mode))
        values[..., -1] |= 1  # no pixel is wholly transparent
        Image.fromarray(values.squeeze(), mode).save(folder / f"{mode}.png", dpi=(300, 600))
        want(f"{mode}.png", values[..., :channels], "YXC")
    levels = noise("u1", H, W)
    picture = Image.fromarray(levels, "P")
    picture.putpalette((BLUE.T >> 8).astype("u1").tobytes())
    for name in ("blue.png", "blue.bmp"):
        picture.save(folder / name, dpi=(200, 200))
        want(name, levels, "YX")


def described(path):
    """What a user's library says of a file."""
    if path.suffix == ".npy":
        return {"values": np.load(path)}
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return {"values": file["Y"][()], "spacing": file["Y"].attrs["element_size_um"]}
    if path.suffix != ".tif":
        picture = Image.open(path)
        return {"values": np.array(picture), "mode": picture.mode, "dpi": np.round(picture.info["dpi"]), "palette": picture.getpalette()}
    with tifffile.TiffFile(path) as file:
        page, series = file.pages[0], file.series[0]
        if "imagej" in path.name and path.parent.name == "copy":
            assert series.dataoffset is not None, "ImageJ reads a stack as one run of bytes"
        return {
            "values": series.asarray(), "axes": series.axes, "imagej": repr(file.imagej_metadata), "ome": file.ome_metadata,
            "photometric": page.photometric, "extra": page.extrasamples, "planar": page.planarconfig,
            "palette": page.colormap, "resolution": np.float32(page.resolution), "unit": page.resolutionunit,
            **{f"tag {tag}": page.tags.valueof(tag) for tag in (33550, 33922, 34735, 34737, 42113)},
        }  # fmt: skip


def check():
    # These change their form, or tifffile cannot decode them by itself.
    unlike = ["lzw", "packbits", "zstd", "float-predictor", "jpeg", "twelve", "indexed", "appended"]
    for copy in sorted((folder / "copy").iterdir()):
        if copy.stem in unlike:
            assert tifffile.imread(copy).sum() == np.load(folder / f"{copy.name}.want.npy").astype(tifffile.imread(copy).dtype).sum()
            continue
        ours, theirs = described(copy), described(folder / copy.name)
        assert ours["values"].dtype == theirs["values"].dtype, copy.name
        for key, value in theirs.items():
            assert np.array_equal(ours[key], value), f"{copy.name}: {key} is {ours[key]}, not {value}"


if action == "make":
    make_types_and_layouts()
    make_meanings()
    make_stacks()
    make_arrays_and_pictures()
else:
    check()
