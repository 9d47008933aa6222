"""Draws files that describe their axes and their holes in every way, and reads our copies of them back.

    drawn.py make DIR SEED COUNT   the files, NAME.want.npy (frames x depth x rows x columns x channels) and cases.json
    drawn.py unlike DIR            one file of three images that are not alike
    drawn.py check DIR             compares copy/NAME.tif and copy/NAME.h5 with what was drawn
"""

import json
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile

Case = dict[str, Any]
folder = Path(sys.argv[2])
random = np.random.default_rng(int(sys.argv[3]) if len(sys.argv) > 3 else 0)
GRAY = {"photometric": "minisblack"}
WORDS = {"T": ["t", "time"], "Z": ["z", "depth"], "C": ["c", "band"], "Y": ["y", "lat"], "X": ["X", "lon"]}


def pick(*options: Any) -> Any:
    return options[random.integers(len(options))]


def shuffled(letters: str) -> str:
    return "".join(random.permutation(list(letters)))


def some(letters: str) -> str:
    return "".join(letter for letter in letters if random.random() < 0.7)


def draw(axes: str, dtype: str = "") -> np.ndarray:
    shape = [{"Y": 9, "X": 13, "S": 3}.get(axis) or int(random.integers(2, 5)) for axis in axes]
    return random.integers(1, 250, shape).astype(dtype or pick("u1", "u2", "f4"))


def storage() -> Case:
    return pick({}, {"byteorder": ">"}, {"compression": "zlib", "rowsperstrip": 4}, {"tile": (16, 16)})


def case(name: str, values: np.ndarray, axes: str, spacing: Any = None) -> Case:
    """The slow model of what the letters mean."""
    np.save(folder / f"{name}.stored.npy", values)
    long = [axis for axis, n in zip(axes, values.shape) if n > 1]
    depth, channel = "Z" if "Z" in long else "T", "S" if "S" in axes else "C"
    roles = "".join({depth: "Z", channel: "C", "Y": "Y", "X": "X"}.get(axis, "F") for axis in axes)
    want = values.astype("f8")
    for letter in "FZYXC":
        if letter not in roles:
            want, roles = want[None], letter + roles
    want = want.transpose([i for letter in "FZYXC" for i, role in enumerate(roles) if role == letter])
    np.save(folder / f"{name}.want.npy", want.reshape(-1, *want.shape[-4:]))
    return {"name": name, "axes": axes if "C" in axes else axes.replace("S", "C"), "spacing": spacing}


def imagej(name: str) -> Case:
    axes = some("TZC") + pick("YX", "YX", "YXS")
    values = draw(axes, "u1" if "S" in axes else "")
    said = {"axes": axes, "unit": "um", **pick({"spacing": 0.5}, {"spacing": 500, "zunit": "nm"})}
    options = pick({}, {"truncate": True}, {"byteorder": ">"}, {"compression": "zlib"})
    tifffile.imwrite(folder / f"{name}.tif", values, imagej=True, resolution=(8, 4), metadata=said, **options)
    return case(f"{name}.tif", values, axes, [0.5, 0.25, 0.125])


def ome(name: str) -> Case:
    axes = shuffled(some("TZC")) + "YX"
    axes = pick(axes, axes, axes.replace("C", "") + "S", axes.replace("Z", "ZA"))  # an angle is folded into depth
    values = np.stack([draw(axes)] * pick(1, 1, 2, 3))
    values = random.permutation(values.ravel()).reshape(values.shape)
    sizes = {"PhysicalSizeX": 0.125, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm", "PhysicalSizeZ": 0.0005, "PhysicalSizeZUnit": "mm"}
    options = storage()
    with tifffile.TiffWriter(folder / f"{name}.ome.tif", byteorder=options.pop("byteorder", "<")) as out:
        for image in values:
            out.write(image, photometric="rgb" if "S" in axes else "minisblack", metadata={"axes": axes, **sizes}, **options)
    values, axes = (values[0], axes) if len(values) == 1 else (values, "F" + axes)
    return case(f"{name}.ome.tif", values, axes.replace("A", "F"), [0.5, 0.25, 0.125])


def ome_set(name: str) -> Case:
    """Planes in any order, in one file or in one for each place along an axis. The description may lie in a companion."""
    axes = shuffled("TZC")
    values, split, companion = draw(axes + "YX", "u2"), pick(None, 0, 1, 2), pick(False, False, True)
    files: dict[str, list[Any]] = {}
    for place in random.permutation(list(np.ndindex(values.shape[:3]))):
        files.setdefault(f"{name}-{0 if split is None else place[split]}.ome.tif", []).append(tuple(place))
    runs = "".join(
        f'<TiffData IFD="{i}" ' + " ".join(f'First{axis}="{at}"' for axis, at in zip(axes, place))
        + f'><UUID FileName="{file}">urn:uuid:{file}</UUID></TiffData>'
        for file, places in files.items()
        for i, place in enumerate(places)
    )  # fmt: skip
    sizes = " ".join(f'Size{axis}="{n}"' for axis, n in zip(axes + "YX", values.shape))
    image = f'<Image ID="Image:0"><Pixels DimensionOrder="XY{axes[::-1]}" Type="uint16" {sizes}>{runs}</Pixels></Image>'
    (folder / f"{name}.companion.ome").write_text(f'<?xml version="1.0"?><OME>{image}</OME>')
    for file, places in files.items():
        body = f'<BinaryOnly MetadataFile="{name}.companion.ome"/>' if companion else image
        text = f'<?xml version="1.0"?><OME UUID="urn:uuid:{file}">{body}</OME>'
        tifffile.imwrite(folder / file, np.stack([values[place] for place in places]), description=text, metadata=None, **GRAY)
    if split is not None:
        values, axes = values.take(0, split), axes[:split] + axes[split + 1 :]
    return case(f"{name}-0.ome.tif", values, axes + "YX")


def shaped(name: str) -> Case:
    axes = shuffled(some("TZC") + "YX")
    values = draw(axes)
    if "T" not in axes and random.random() < 0.5:
        at = random.integers(len(axes) + 1)
        values, axes = np.expand_dims(values, at), axes[:at] + "T" + axes[at:]
    values = np.stack([values, values + 1][: pick(1, 1, 2)])
    options = pick({}, GRAY)  # by default it takes an axis of 3 or 4 for colours and alpha
    with tifffile.TiffWriter(folder / f"{name}.tif") as out:
        for image in values:
            out.write(image, metadata={"axes": axes}, **options)
    with tifffile.TiffFile(folder / f"{name}.tif") as file:
        loose = len(file.pages) == 2  # pages that were written one by one are a stack
    if len(values) > 1 and not loose:
        return case(f"{name}.tif", values, "F" + axes)
    tifffile.imwrite(folder / f"{name}.tif", values[0], metadata={"axes": axes}, **options)
    return case(f"{name}.tif", values[0], axes)


def zeiss(name: str) -> Case:
    values, record = draw("TZCYX", "u1"), bytearray(512)
    t, z, c, y, x = values.shape
    struct.pack_into("<7i12x3d24xH", record, 0, 0x400494C, len(record), x, y, z, c, t, 0.125e-6, 0.25e-6, 0.5e-6, 6)
    with tifffile.TiffWriter(folder / f"{name}.lsm") as out:
        for i, page in enumerate(values.reshape(-1, c, y, x)):
            out.write(page, planarconfig="separate", metadata=None, extratags=[(34412, "B", len(record), bytes(record))][i:], **GRAY)
            out.write(page[0, ::4, ::4], subfiletype=1, metadata=None)
    return case(f"{name}.lsm", values, "TZCYX", [0.5, 0.25, 0.125])


def hdf5(name: str) -> Case:
    axes = shuffled(some("TZC") + "YX")
    values, way = draw(axes), pick("axistags", "labels", "scales")
    with h5py.File(folder / f"{name}.h5", "w") as file:
        data = file.create_dataset("data", data=values, **pick({}, {"chunks": True, "compression": "gzip"}))
        data.attrs.update({"element_size_um": [0.5, 0.25, 0.125], "units": "K", "exposure": np.int16(7)})
        if way == "axistags":
            data.attrs["axistags"] = json.dumps({"axes": [{"key": axis.lower()} for axis in axes]})
        for dim, axis, n in zip(data.dims, axes, values.shape):
            if way == "labels":
                dim.label = pick(*WORDS[axis])
            elif way == "scales":
                scale = file.create_dataset(pick(*WORDS[axis]), data=np.arange(n))
                scale.make_scale()
                dim.attach_scale(scale)
    return case(f"{name}.h5", values, axes, [0.5, 0.25, 0.125])


def imaris(name: str) -> Case:
    def write(group: h5py.Group, **attributes: object) -> None:
        group.attrs.update({key: np.frombuffer(str(value).encode(), "S1") for key, value in attributes.items()})

    axes = some("TC") + "ZYX"
    values = draw(axes)
    full = values.reshape([values.shape[axes.index(axis)] if axis in axes else 1 for axis in "TCZYX"])
    z, y, x = full.shape[2:]
    with h5py.File(folder / f"{name}.ims", "w") as file:
        write(file.create_group("DataSetInfo/Image"), ExtMin0=1, ExtMax0=1 + x / 8, ExtMin1=0, ExtMax1=y / 4, ExtMin2=0, ExtMax2=z / 2, Unit="um")
        options = pick({}, {"chunks": (2, 8, 8), "compression": "gzip"})
        for level, t, c in np.ndindex(2, *full.shape[:2]):
            group = file.create_group(f"DataSet/ResolutionLevel {level}/TimePoint {t}/Channel {c}")
            group.create_dataset("Data", data=np.pad(full[t, c] * (1 - level), [(0, 4 - z), (0, 16 - y), (0, 16 - x)]), **options)
            write(group, ImageSizeX=x, ImageSizeY=y, ImageSizeZ=z)
    return case(f"{name}.ims", values, axes, [0.5, 0.25, 0.125])


def holes(name: str) -> Case:
    axes, way = pick("YX", "YXS"), pick("nan", "no-data", "alpha", "premultiplied", "page", "sidecar")
    values, valid = draw(axes, "f4" if way == "nan" else "u1"), random.random((9, 13)) < 0.8
    path, keep = folder / f"{name}.tif", valid if axes == "YX" else valid[..., None]
    options = {"photometric": "minisblack" if axes == "YX" else "rgb", "metadata": None, **storage()}
    if way in ("nan", "no-data"):
        tags = [(42113, "s", 0, "nan" if way == "nan" else "255")]
        tifffile.imwrite(path, np.where(keep, values, float(tags[0][3])).astype(values.dtype), extratags=tags, **options)
    elif way in ("alpha", "premultiplied"):
        samples = np.dstack([values if way == "alpha" else values * keep, 255 * valid]).astype("u1")
        tifffile.imwrite(path, samples, planarconfig="contig", extrasamples=[2 if way == "alpha" else 1], **options)
    else:
        tifffile.imwrite(path, values, **options)
        if way == "page":
            tifffile.imwrite(path, valid, append="force", subfiletype=4, photometric="mask", metadata=None)
        else:
            tifffile.imwrite(f"{path}.msk", 255 * valid.astype("u1"), metadata=None)
    found = case(f"{name}.tif", np.where(keep, values, np.nan), axes)
    return {**found, "holes": way, "axes": "YXC" if way in ("alpha", "premultiplied") else found["axes"]}


def misfit(name: str) -> Case:
    """A description of one page too few or too many."""
    values = draw("ZYX")
    n = len(values) + pick(-1, 1, 2) + 1
    values = np.concatenate([values, values[:1]])
    author, text = pick(
        ("ImageJ", f"ImageJ=1.54\nimages={n}\nslices={n}\n"),
        ("ImageJ", f"ImageJ=1.54\nimages={len(values)}\nchannels=2\nslices={len(values)}\n"),
        ("tifffile", json.dumps({"shape": [n, 9, 13]})),
        ("tifffile", json.dumps({"shape": [len(values), 13, 9]})),
        ("OME", f'<OME><Image><Pixels DimensionOrder="XYZCT" SizeX="13" SizeY="9" SizeZ="{n}" SizeC="1" SizeT="1"><TiffData/></Pixels></Image></OME>'),
        ("OME", '<OME><BinaryOnly MetadataFile="absent.ome"/></OME>'),
    )
    tifffile.imwrite(folder / f"{name}.tif", values, description=text, metadata=None, **GRAY)
    return {**case(f"{name}.tif", values, "ZYX"), "refusal": author + "'s description"}


def read_tiff(path: Path) -> tuple[np.ndarray, str]:
    with tifffile.TiffFile(path) as file:
        series = [s for s in file.series if not s.keyframe.is_mask]
        values, axes, page = np.stack([s.asarray() for s in series]).astype("f8"), "F" + series[0].axes, file.pages[0]
        if page.extrasamples and page.extrasamples[-1] and axes[-1] == "S" and "holes" in path.name:
            values = np.where(values[..., -1:] > 0, values[..., :-1], np.nan)
        if 42113 in page.tags:
            values[values == float(page.tags[42113].value)] = np.nan
        if file.pages[-1].aspage().is_mask:
            values[0, ~file.pages[-1].asarray()] = np.nan
        return values, axes.replace("A", "F")


def long_axes(values: np.ndarray, axes: str) -> str:
    """Those of over one place, with the samples of a pixel as its channels."""
    axes = "".join(axis for axis, n in zip(axes, values.shape) if n > 1)
    return axes.replace("C", "F").replace("S", "C") if "S" in axes else axes


def check(drawn: Case) -> None:
    name, stored = drawn["name"], np.load(folder / f"{drawn['name']}.stored.npy")
    with h5py.File(folder / "copy" / f"{name}.h5") as file:
        data = file["Y"]
        letters = {word: letter for letter, words in WORDS.items() for word in words}
        copies = [(data[()], "".join(letters.get(dim.label, dim.label.upper()) for dim in data.dims))]
        assert not drawn["spacing"] or np.allclose(data.attrs["element_size_um"], drawn["spacing"]), name
        assert "hdf5" not in name or (data.attrs["units"], data.attrs["exposure"].dtype) == ("K", "i2"), name
    copies.append(read_tiff(folder / "copy" / f"{name}.tif"))
    values, axes = read_tiff(folder / "copy" / f"{name}.ome.tif")
    if name.endswith(".h5"):  # OME has its own order
        assert axes.removesuffix("S").removesuffix("C").endswith("YX"), (name, axes)
        own, given = long_axes(values, axes), long_axes(stored, drawn["axes"])
        places = np.argsort(list(own), kind="stable")[np.argsort(np.argsort(list(given), kind="stable"))]
        values, axes = values.squeeze().transpose(places), "".join(own[i] for i in places)
    copies.append((values, axes))
    for values, axes in copies:
        assert np.array_equal(values.squeeze(), stored.squeeze(), equal_nan=True), (name, values.shape, stored.shape)
        assert long_axes(values, axes) == long_axes(stored, drawn["axes"]), (name, axes)


if sys.argv[1] == "make":
    writers: list[Callable[[str], Case]] = [imagej, ome, ome_set, shaped, zeiss, hdf5, imaris, holes, misfit]
    cases = [write(f"{write.__name__}{i}") for i in range(int(sys.argv[4])) for write in writers]
    (folder / "cases.json").write_text(json.dumps(cases))
elif sys.argv[1] == "unlike":
    with tifffile.TiffWriter(folder / "unlike.ome.tif") as out:
        for i, axes in enumerate(["ZYX", "CYX", "TYXS"]):
            values = draw(axes, "u1")
            out.write(values, photometric="rgb" if "S" in axes else "minisblack", metadata={"axes": axes})
            case(str(i), values, axes)
else:
    for drawn in json.loads((folder / "cases.json").read_text()):
        check(drawn)
