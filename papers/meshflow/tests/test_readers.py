"""Every format, written by another library or by hand, must give the same case."""

import json

import h5py
import meshio
import numpy as np
import pytest
from mirror import mirrored
from tfrecord.writer import TFRecordWriter

from icml26 import UserError
from meshflow import Case, Mesh, NodeType, read_case, read_cases
from meshflow.node_types import node_types_of
from meshflow.readers import assembly
from meshflow.simulation.channel import Channel
from meshflow.splits import training_cases
from meshflow.xdmf_writer import write_case


def point_data(case, frame):
    """As solvers write it: three components to a vector, and flat scalars."""
    return {
        "velocity": np.pad(case.fields["velocity"][frame], ((0, 0), (0, 1)), constant_values=1e-20),
        "pressure": case.fields["pressure"][frame, :, 0],
        "node_type": case.node_types,
    }


def write_frames(case, folder, suffix="vtu"):
    points = np.pad(case.mesh.points, ((0, 0), (0, 1)))
    cells = [("line", np.array([[0, 1]])), *case.mesh.cells.items()]
    for frame in range(case.frames):
        grid = meshio.Mesh(points, cells, point_data(case, frame))
        grid.write(folder / f"run_{5 * frame}.{suffix}")
    return folder


def write_legacy(case, folder):
    return write_frames(case, folder, "vtk")


def write_openfoam(case, folder):
    for frame in list(write_frames(case, folder).iterdir()):
        (folder / frame.stem).mkdir()
        frame.rename(folder / frame.stem / "internal.vtu")
    return folder


def write_pvd(case, folder):
    (folder / "frames").mkdir()
    write_frames(case, folder / "frames")
    entries = [
        f'<DataSet timestep="{time}" file="frames\\run_{5 * frame}.vtu"/>'
        for frame, time in enumerate(case.times)
    ]
    listing = f"<VTKFile><Collection>{''.join(reversed(entries))}</Collection></VTKFile>"
    (folder / "run.pvd").write_text(listing, "utf-16")
    return folder / "run.pvd"


def write_xdmf(case, folder, data_format="HDF"):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)  # meshio puts the HDF5 file in the working folder
        with meshio.xdmf.TimeSeriesWriter("run.xdmf", data_format) as writer:
            writer.write_points_cells(case.mesh.points, list(case.mesh.cells.items()))
            for frame, time in enumerate(case.times):
                writer.write_data(time, point_data(case, frame))
    return folder / "run.xdmf"


def write_inline_xdmf(case, folder):
    return write_xdmf(case, folder, "XML")


def deepmind_arrays(case, folder):
    arrays = {
        "cells": case.mesh.cells["triangle"][None].astype(np.int32),
        "mesh_pos": case.mesh.points[None].astype(np.float32),
        "node_type": case.node_types[None, :, None].astype(np.int32),
        **case.fields,
    }
    features = {
        name: {"shape": [len(array), -1, array.shape[2]], "dtype": array.dtype.name}
        for name, array in arrays.items()
    }
    (folder / "meta.json").write_text(json.dumps({"dt": 0.5, "features": features}), "utf-8-sig")
    return arrays


def write_tfrecord(case, folder, copies=1):
    writer = TFRecordWriter(str(folder / "train.tfrecord"))
    for _ in range(copies):
        writer.write({k: (v.tobytes(), "byte") for k, v in deepmind_arrays(case, folder).items()})
    writer.close()
    return folder / "train.tfrecord"


def write_hdf5(case, folder):
    with h5py.File(folder / "train.h5", "w") as store:
        for name, array in deepmind_arrays(case, folder).items():
            store[f"0/{name}"] = np.broadcast_to(array, (case.frames, *array.shape[1:]))
    return folder / "train.h5"


def write_ours(case, folder):
    write_case(folder / "run.xdmf", case)
    return folder / "run.xdmf"


TIMED = [write_pvd, write_xdmf, write_inline_xdmf, write_tfrecord, write_hdf5, write_ours]
WRITERS = [write_frames, write_legacy, write_openfoam, *TIMED]


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_gives_the_same_case(write, turning, tmp_path):
    case = turning()
    path = write(case, tmp_path)
    (tmp_path / "._run_0.vtu").write_bytes(b"what macOS leaves in an archive")
    for read in (read_case(path), read_case(tmp_path)):
        assert read.mesh.fingerprint == case.mesh.fingerprint
        assert np.array_equal(read.mesh.cells["triangle"], case.mesh.cells["triangle"])
        assert np.array_equal(read.node_types, case.node_types)
        assert read.time_step == (0.5 if write in TIMED else None)
        assert read.fields.keys() == case.fields.keys()
        for name, values in case.fields.items():
            assert read.fields[name] == pytest.approx(values, rel=2e-7)  # text has 8 digits


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("damage", ["empty", "truncated", "another type"])
def test_a_damaged_file_is_named(write, damage, turning, tmp_path):
    write(turning(frames=2), tmp_path)
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        whole = path.read_bytes()
        half = whole[: len(whole) // 2]
        path.write_bytes({"empty": b"", "truncated": half}.get(damage, b"\x89PNG\r\n" * 9))
        with pytest.raises(UserError, match=path.name):
            read_cases(tmp_path)
        path.write_bytes(whole)


@pytest.mark.parametrize("write", WRITERS)
def test_a_case_past_the_limit_is_refused(write, turning, tmp_path, monkeypatch):
    write(turning(), tmp_path)
    monkeypatch.setattr(assembly, "MOST_VALUES", 500)
    with pytest.raises(UserError, match="past the limit of 500"):
        read_cases(tmp_path)


def test_a_flipped_bit_in_one_record_spares_the_others(turning, tmp_path):
    path = write_tfrecord(turning(), tmp_path, copies=2)
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)
    assert read_case(path, 0).frames == 8
    with pytest.raises(UserError, match=r"tfrecord\[1\]: the record is damaged"):
        read_case(path, 1)
    with pytest.raises(UserError, match="choose with --index 0 to 1"):
        read_case(path)


@pytest.mark.parametrize("time_step", ["NaN", "Infinity", "-1"])
def test_an_impossible_time_step_is_named(time_step, turning, tmp_path):
    path, meta = write_tfrecord(turning(), tmp_path), tmp_path / "meta.json"
    meta.write_bytes(meta.read_bytes().replace(b"0.5", time_step.encode()))
    with pytest.raises(UserError, match=r"meta\.json: dt is"):
        read_case(path)


def test_a_series_with_a_gap_or_a_changing_mesh_is_refused(turning, tmp_path):
    write_frames(turning(), tmp_path)
    write_frames(turning(seed=1, frames=2), tmp_path)
    with pytest.raises(UserError, match=r"run_10\.vtu: its mesh is not that of run_0\.vtu"):
        read_case(tmp_path)
    (tmp_path / "run_20.vtu").unlink()
    with pytest.raises(UserError, match=r"missing between run_15\.vtu and run_25\.vtu"):
        read_case(tmp_path)


def test_xdmf_with_mixed_cells_slabs_references_and_cell_values(tmp_path):
    frame = """<Grid>
      <Topology Type="Mixed"><DataItem>2 2 0 1  5 0 1 2 3  4 1 4 2</DataItem></Topology>
      <Geometry Type="X_Y"><DataItem>0 1 1 0 2</DataItem><DataItem>0 0 1 1 0</DataItem></Geometry>
      <Attribute Name="depth" Center="Cell"><DataItem ItemType="HyperSlab">
        <DataItem Dimensions="3 2">0 {} 1 1 3 1</DataItem>
        <DataItem Reference="XML">/Xdmf/Domain/DataItem[@Name="all"]</DataItem>
      </DataItem></Attribute></Grid>"""
    (tmp_path / "a.xmf").write_text(f"""<Xdmf><Domain>
      <DataItem Name="all" Dimensions="3 2">99 99 2 4 6 10</DataItem>
      <Grid CollectionType="Temporal"><Time TimeType="List"><DataItem>1 3</DataItem></Time>
      {frame.format(0)}{frame.format(1)}</Grid></Domain></Xdmf>""")
    case = read_case(tmp_path / "a.xmf")
    assert case.fields["depth"][..., 0].tolist() == [[2, 4, 4, 2, 6], [4, 7, 7, 4, 10]]
    assert case.time_step == 2
    assert len(case.mesh.edges[0]) == 2 * 6  # a quadrilateral's diagonals are no edges


def test_meshio_reads_what_we_write_whatever_a_field_is_called(tmp_path):
    name = '</a> & "b/c"'
    points = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1], [2, 0]])
    cells = {"quad": np.array([[0, 1, 2, 3]]), "triangle": np.array([[1, 4, 2]])}
    values = np.random.default_rng(0).random((3, 5, 2), np.float32)
    write_case(tmp_path / "a.xdmf", Case("a", Mesh(points, cells), {name: values}))
    with meshio.xdmf.TimeSeriesReader(tmp_path / "a.xdmf") as reader:
        read_points, blocks = reader.read_points_cells()
        time, fields, _ = reader.read_data(2)
    assert (time, read_points[:, :2].tolist()) == (2, points.tolist())
    assert {b.type: b.data.tolist() for b in blocks} == {k: v.tolist() for k, v in cells.items()}
    assert np.array_equal(fields[name][:, :2], values[2])


@pytest.mark.parametrize("frames", [1, 3])
def test_inferred_node_types_are_the_simulations_own(frames):
    case = Channel.draw(1, frames, 0.6).model_copy(update={"settling_seconds": 0.4}).simulate()
    inferred = node_types_of(Case("bare", case.mesh, case.fields), ["velocity"])
    expected = np.where(case.node_types == NodeType.OBSTACLE, NodeType.WALL, case.node_types)
    assert np.array_equal(inferred, expected)

    x, y = np.split(case.fields["velocity"], 2, axis=2)
    heat = np.random.default_rng(0).random(x.shape)
    heated = Case("heated", case.mesh, {"T": heat, "Uy": y, "Ux": x})
    assert np.array_equal(node_types_of(heated, list(heated.fields)), expected)
    scalars = Case("scalars", case.mesh, {"T": heat, "k": heat})
    assert set(node_types_of(scalars, ["T", "k"])) == {NodeType.NORMAL, NodeType.OUTFLOW}


def test_cells_that_share_no_points_are_refused(random_mesh):
    mesh = random_mesh()
    corners = mesh.points[mesh.cells["triangle"]].reshape(-1, 2)
    with pytest.raises(UserError, match="of the points repeat another"):
        assembly.make_mesh("a", corners, [("triangle", np.arange(len(corners)).reshape(-1, 3))])


def test_an_hdf5_set_beside_an_xdmf_file_is_still_read(turning, tmp_path):
    write_hdf5(turning(), tmp_path)
    write_ours(turning(), tmp_path)
    assert len(read_cases(tmp_path)) == 2


def test_runs_on_one_mesh_stay_on_one_side_of_the_split(turning, tmp_path):
    for run in range(12):
        write_case(tmp_path / f"{run}.xdmf", turning(seed=run % 4, frames=2))
    (tmp_path / "test").mkdir()
    (tmp_path / "test" / "never read.xdmf").touch()
    training, validation = ({c.mesh.fingerprint for c in part} for part in training_cases(tmp_path))
    assert (len(training), len(validation), training & validation) == (3, 1, set())


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("cfd_cylinder", [{"velocity_x": (6, 1923, 1), "velocity_y": (6, 1923, 1)}] * 2),
        ("cfd_aneurysm", [{"Vitesse": (3, 22535, 3)}]),
        ("cfd_shallow_water", [{"h": (21, 2972, 1), "h_max": (21, 2972, 1)}]),
    ],
)
def test_real_solver_output(name, shapes):
    cases = read_cases(mirrored(name))
    for case, expected in zip(cases, shapes, strict=True):
        assert {field: case.fields[field].shape for field in expected} == expected
        assert np.array_equal(case.stacked(list(expected)), cases[0].stacked(list(expected)))
