"""Files as people save them, and files that are wrong."""

import gzip
import io

import h5py
import numpy as np
import pytest
import trimesh
from mirror import mirrored

from gano.commands.examples import naca
from gano.readers import meshes, outlines
from gano.readers.measurements import read_measurements
from gano.readers.vtk import read_point_field
from gano.regions import Regions
from gano.tasks import Airfoil, Airfoil9k, DrivAerNet, Vehicle
from gano.tasks.airfoil import to_chord
from icml26.errors import UserError

POINTS = naca(0.02, 0.4, 0.12).round(6)


def lines(points, form="{:.6f} {:.6f}"):
    return "".join(form.format(*point) + "\n" for point in points)


SELIG = "NACA 2412\n" + lines(POINTS)
LEDNICER = f"NACA 2412\n 61. 61.\n\n{lines(POINTS[60::-1])}\n{lines(POINTS[60:])}"


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        LEDNICER,
        LEDNICER.replace(" 61. 61.\n", ""),
        lines(POINTS),
        lines(POINTS[::-1]),
        SELIG.replace("\n", "\r\n").encode("utf-16"),
        "x,y\n" + lines(POINTS, "{},{}"),
        "x;y\n" + lines(POINTS, "{};{}").replace(".", ","),
        lines(POINTS, "{:.6e}\t{:.6e}\t0").replace("e", "D"),
        SELIG + "\nMeasured in 1984 by someone\n",
    ],
    ids=range(9),
)
def test_layouts_give_one_outline(saved, content):
    assert outlines.read_outline(saved("a.dat", content)).points == pytest.approx(POINTS)


@pytest.mark.parametrize("content", [SELIG, LEDNICER], ids=["selig", "lednicer"])
def test_an_airfoil_is_written_as_it_was_read(saved, content):
    drawing = Airfoil().read(saved("a.dat", content))
    written = drawing.to_bytes(drawing.shape).decode().split()
    assert written[:2] == ["NACA", "2412"]
    assert np.array(written[2:], float) == pytest.approx(np.array(content.split()[2:], float))


def test_chord_and_tilt_do_not_matter(saved):
    turn = 250 * np.array([[np.cos(0.1), np.sin(0.1)], [-np.sin(0.1), np.cos(0.1)]])
    drawing = Airfoil().read(saved("a.dat", lines(POINTS @ turn + [30, 7])))
    assert to_chord(drawing.shape) == pytest.approx(POINTS, abs=1e-5)
    assert drawing.restored(drawing.shape).vertices == pytest.approx(
        POINTS @ turn + [30, 7], abs=1e-5
    )


def test_a_sliver_at_the_tail_is_cut_off(saved):
    points = POINTS.copy()
    points[[0, -1], 1] = -1e-4, 1e-4
    found = outlines.read_outline(saved("a.dat", lines(points)))
    assert "crosses itself" in found.repairs[0]
    assert found.points[1:] == pytest.approx(POINTS[1:-1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (b"\x89PNG\x00\x00\x01\x81", "not a text file"),
        ("hello\n", "too few"),
        (SELIG[: len(SELIG) * 2 // 3].rpartition("\n")[0], "cut short"),
        (LEDNICER.rpartition("0.9")[0], "announces 61 + 61"),
        (SELIG.replace("0.500000", "n/a", 1), "line 32"),
        (lines(POINTS * np.where(POINTS[:, :1] > 0.5, [1, -1], 1)), "crosses itself"),
        (lines(POINTS * [1, 0]), "encloses nothing"),
        (SELIG * 1000, "limit"),
    ],
    ids=range(9),
)
def test_a_bad_airfoil_is_refused_by_name(saved, content, cause):
    with pytest.raises(UserError, match=r"a\.dat") as refusal:
        Airfoil().read(saved("a.dat", content))
    assert cause in str(refusal.value)


@pytest.mark.parametrize("folder", ["airfoils_selig", "airfoils_lednicer"])
def test_real_airfoils_are_read(folder):
    for path in mirrored(folder).glob("*.[dt]?t"):
        assert 0.01 < Airfoil().read(path).shape.volume / 10 < 0.12, path


def test_a_section_under_two_names_is_used_once(saved, tmp_path):
    saved("a.dat", SELIG), saved("b.txt", LEDNICER), saved("c.dat", lines(naca(0, 0.4, 0.12)))
    assert len(list(Airfoil().examples(tmp_path))) == 2


def brick(faces=slice(None)):
    mesh = trimesh.creation.box((4, 1.8, 1.2)).subdivide().subdivide()
    return trimesh.Trimesh(mesh.vertices + np.array([5, 0, 1]), mesh.faces[faces], process=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.stl", brick().export(file_type="stl")),
        ("a.stl", b"solid" + brick().export(file_type="stl")[5:]),
        ("a.STL", brick().export(file_type="stl_ascii").upper().encode("utf-16")),
        ("a.obj.gz", gzip.compress(brick().export(file_type="obj").encode())),
        ("a.ply", brick().export(file_type="ply")),
    ],
    ids=range(5),
)
def test_formats_give_one_body(saved, name, content):
    shape, repairs = meshes.read_mesh(saved(name, content))
    assert (shape.volume, repairs) == (pytest.approx(4 * 1.8 * 1.2), ())


def test_turned_triangles_are_turned_back(saved):
    mesh = brick()
    mesh.faces[::2] = mesh.faces[::2, ::-1]
    shape, repairs = meshes.read_mesh(saved("a.stl", mesh.export(file_type="stl")))
    assert shape.volume == pytest.approx(4 * 1.8 * 1.2)
    assert "wrong way" in repairs[0]


def test_a_body_that_stands_apart_is_left_out_and_a_wheel_is_not(saved):
    wheel, wall = (trimesh.creation.box(bounds=[[x, 0, 0], [x + 1, 0.5, 0.5]]) for x in (4, 9))
    wheel.invert()
    scene = trimesh.util.concatenate([wall, brick(), wheel])
    shape, repairs = meshes.read_mesh(saved("a.stl", scene.export(file_type="stl")))
    assert shape.volume == pytest.approx(4 * 1.8 * 1.2 + 0.25)
    assert "left out 1 " in repairs[0]


@pytest.mark.parametrize(
    ("folder", "name", "nose", "length"),
    [("drivaer_fastback", "body.obj.gz", "-x", 4.61), ("simple_car", "simpleCar.stl.gz", "y", 3)],
)
def test_real_cars_are_read_and_written_watertight(folder, name, nose, length):
    task = Vehicle(nose=nose)
    drawing = task.read(mirrored(folder) / name)
    task.check_fits(drawing.shape)
    written = trimesh.load_mesh(io.BytesIO(drawing.to_bytes(drawing.shape)), "stl")
    assert written.is_volume
    assert written.extents.max() == pytest.approx(length, rel=0.01)


def test_a_hole_is_closed(saved):
    drawing = Vehicle().read(saved("a.stl", brick(slice(6, None)).export(file_type="stl")))
    written = trimesh.load_mesh(io.BytesIO(drawing.to_bytes(drawing.shape)), "stl")
    assert "not closed" in drawing.repairs[0]
    assert written.is_watertight
    assert written.volume == pytest.approx(4 * 1.8 * 1.2, rel=0.02)
    assert written.bounds == pytest.approx(brick().bounds, abs=0.02)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.stl", b"", "empty"),
        ("a.stl", brick().export(file_type="stl")[:-70], "not a complete STL"),
        ("a.stl", brick().export(file_type="stl_ascii")[:-300], "not a complete STL"),
        ("a.stl.gz", gzip.compress(brick().export(file_type="stl"))[:-30], "damaged"),
        ("a.step", "ISO-10303-21;", "expected an STL"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not closed"),
    ],
    ids=range(6),
)
def test_a_bad_mesh_is_refused_by_name(saved, name, content, cause):
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        meshes.read_mesh(saved(name, content))


def test_axes_can_be_named(saved):
    mesh = brick()
    mesh.vertices = mesh.vertices[:, [1, 2, 0]]
    path = saved("a.stl", mesh.export(file_type="stl"))
    with pytest.raises(UserError, match=r"task\.nose"):
        Vehicle().check_fits(Vehicle().read(path).shape)
    drawing = Vehicle(nose="z", up="y").read(path)
    assert drawing.scale * np.ptp(drawing.shape.vertices, axis=0) == pytest.approx([4, 1.8, 1.2])
    assert drawing.shape.volume > 0


def test_regions_are_shares_of_the_extent(ellipse):
    regions = Regions(["front", "x=0.75:, y=:0.5"], {"front": "x=0:0.25"}, ellipse(2, 1))
    points = np.array([[-1.5, 0.5], [1.5, -0.5], [1.5, 0.5], [0, 0]])
    assert regions.distance(points) == pytest.approx([0, 0, 0.5, 1])
    for text in ("back", "z=0:1", "x=0.5:0.2", "x=0:30"):
        with pytest.raises(UserError, match="--keep"):
            Regions([text], {}, ellipse(2, 1))


def test_readings_may_be_missing_or_repeated(saved):
    text = "Run 7\nAngle (deg);Re;Im;X;Y\n0;1,5;2;0,5;0\n360;2,5;4;0,5;0\n90;1;0;0;0,5\n"
    sensors, angles, values = read_measurements(saved("a.csv", text))
    assert sensors.tolist() == [[0, 0.5], [0.5, 0]]
    assert angles == pytest.approx([0, np.pi / 2])
    np.testing.assert_array_equal(values, [[np.nan, 2 + 3j], [1, np.nan]])


def vtk_file(points, values, binary):
    def block(array):
        return array.astype(">f4").tobytes() if binary else " ".join(map(str, array.flat)).encode()

    count, kind = len(points), b"BINARY" if binary else b"ASCII"
    array = b"FIELD attributes 1\np 1 %d float" % count
    return b"\n".join(
        [
            b"# vtk DataFile Version 2.0\ncar\n%s\nDATASET POLYDATA" % kind,
            b"POINTS %d float\n%s" % (count, block(points)),
            b"CELL_DATA 1\nSCALARS p float\nLOOKUP_TABLE default\n" + block(np.ones(1)),
            b"POINT_DATA %d" % count,
            array if binary else b"SCALARS p float\nLOOKUP_TABLE default",
            block(values),
        ]
    )


@pytest.mark.parametrize("binary", [False, True])
def test_drivaernet_pairs_a_car_with_its_pressure(saved, tmp_path, binary):
    mesh = brick()
    content = vtk_file(mesh.triangles_center, 450 * mesh.face_normals[:, 0], binary)
    saved("F_1.stl", mesh.export(file_type="stl")), saved("F_1.vtk", content)
    saved("unpaired.stl", mesh.export(file_type="stl"))
    ((_, solution),) = DrivAerNet(points=100).examples(tmp_path)
    assert solution.fields[0, :, 0] == pytest.approx(solution.queries[0, :, 3], abs=1e-5)
    with pytest.raises(UserError, match="cut short"):
        read_point_field(saved("cut.vtk", content[:-40]), "p")


def test_airfoil_9k_pairs_a_shape_with_its_flow(saved, tmp_path):
    x, y = np.random.default_rng(0).uniform(-2, 3, (2, 200))
    with h5py.File(tmp_path / "airfoil_9k_data.h5", "w") as file:
        file["shape/landmarks"] = [naca(0, 0.4, 0.05 + 0.01 * i)[::-1] for i in range(11)]
        for i in range(11):
            flow = {"rho": 2, "rho_u": 0.02 * i, "rho_v": 0, "e": 0.7 / 0.4 + (0.01 * i) ** 2}
            for name, value in {"x": x, "y": y, **flow}.items():
                file[f"alpha+04/flow_field/{i}/{name}"] = value + 0 * x
    for shape, (queries, fields) in Airfoil9k(points=20).examples(tmp_path):
        speed = shape.volume / 6.85 - 0.05
        assert fields[0] == pytest.approx(np.tile([speed, 0, 0.7], (20, 1)), abs=1e-3)
        assert np.abs(queries[0]).max(axis=0) == pytest.approx([1.5, 2.5], rel=1)
    with pytest.raises(UserError, match="not an Airfoil 9k file"):
        next(Airfoil9k().examples(saved("other.h5", "text")))
