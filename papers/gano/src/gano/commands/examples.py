"""`gano example`."""

from pathlib import Path

import numpy as np

from gano.readers.measurements import write_measurements
from gano.readers.meshes import to_stl
from gano.readers.outlines import Outline
from gano.shapes import Floats, outline
from gano.tasks.car_bodies import PARAMETERS, car_body
from gano.tasks.helmholtz import Helmholtz, random_scatterer, sensor_ring
from icml26.examples import give_example
from icml26.files import write_atomically

NAMES = ("naca2412.dat", "car.stl", "waves.csv", "true-scatterer.dat")


def naca(camber: float, crest: float, thickness: float) -> Floats:
    """A four-digit section in Selig's order, with its thickness laid off vertically."""
    x = (1 - np.cos(np.linspace(0, np.pi, 61))) / 2
    half = 5 * thickness * (0.2969 * x**0.5 + np.polyval([-0.1015, 0.2843, -0.3516, -0.126, 0], x))
    line = camber * (1 - ((x - crest) / np.where(x < crest, crest, 1 - crest)) ** 2)
    return np.vstack(
        [np.column_stack([x, line + half])[::-1], np.column_stack([x, line - half])[1:]]
    )


def _write_files(folder: Path) -> None:
    airfoil, car, waves, truth = (folder / name for name in NAMES)
    points = naca(0.02, 0.4, 0.12)
    write_atomically(airfoil, Outline(points, "NACA 2412").encode(outline(points)))
    body = car_body({name: (low + high) / 2 for name, (low, high) in PARAMETERS.items()})
    write_atomically(car, to_stl(body.moved_to(2.6 * body.vertices)))
    task, scatterer = Helmholtz(), random_scatterer(np.random.default_rng(2026))
    write_measurements(waves, task.measure(scatterer, sensor_ring(), task.incidences))
    write_atomically(truth, Outline(scatterer.vertices, "truth", closed=True).encode(scatterer))


def write_examples(folder: Path, as_json: bool) -> None:
    give_example(folder, _write_files, "shapes and simulated measurements", as_json)
