"""Ambisonics against spaudiopy, and the codec, the panorama and the captions against geometry."""

import warnings

import numpy as np
import pytest
import scipy.special
from scipy.spatial.transform import Rotation

from swansphere import Headphones, ambisonics, panorama, track
from swansphere.ambisonics import angle_between, angles, direction, encode, intensity, to_ambix
from swansphere.captions import place_of, plain_caption, waypoints
from swansphere.codec import Codec, Decoder
from swansphere.metrics import direction_errors
from swansphere.names import Format

RATE = 16_000
PLACES = [(0, 0), (90, 0), (-135, 30), (179, -45), (20, 85)]


@pytest.fixture
def spa(monkeypatch):
    """spaudiopy calls two functions that SciPy and NumPy have since renamed."""

    def harmonic(m, n, azimuth, zenith):
        return scipy.special.sph_harm_y(n, m, zenith, azimuth)

    monkeypatch.setattr(scipy.special, "sph_harm", harmonic, raising=False)
    monkeypatch.setattr(np, "trapz", np.trapezoid, raising=False)
    with warnings.catch_warnings(action="ignore"):
        import spaudiopy

    return spaudiopy


def noise(seconds=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, round(seconds * RATE))


def n3d(spa, sound, azimuth, elevation):
    gains = spa.sph.sh_matrix(1, [np.radians(azimuth)], [np.radians(90 - elevation)], "real")
    return (4 * np.pi) ** 0.5 * gains.T * sound


@pytest.mark.parametrize("place", PLACES)
def test_encoding_and_the_three_formats_are_spaudiopys(spa, place):
    sound = noise(0.01)
    ours, theirs = encode(sound, direction(*place)), n3d(spa, sound, *place)
    np.testing.assert_allclose(ours, spa.sph.n3d_to_sn3d(theirs), atol=1e-9)
    np.testing.assert_allclose(to_ambix(theirs, Format.n3d), ours, atol=1e-7)
    fuma = spa.sph.sh_to_b(theirs / (4 * np.pi) ** 0.5, W_weight=0.5**0.5)
    np.testing.assert_allclose(to_ambix(fuma, Format.fuma), ours, atol=1e-7)


def test_rotation_is_spaudiopys(spa):
    field, turns = np.random.default_rng(0).normal(size=(4, 9)), (0.7, -0.4, 1.9)
    matrix = spa.utils.rotation_euler(*turns)
    theirs = spa.sph.rotate_sh(field.T, *turns, "real").T
    np.testing.assert_allclose(ambisonics.rotate(field, matrix), theirs, atol=1e-9)


@pytest.mark.parametrize("place", PLACES)
def test_the_direction_estimate_is_spaudiopys(spa, place):
    field = n3d(spa, noise(0.1), *place) + n3d(spa, 0.5 * noise(0.1, 1), 50, -20)
    theirs = spa.sig.AmbiBSignal([*spa.sph.sh_to_b(field)], fs=RATE)
    vectors = np.column_stack(spa.utils.sph2cart(*spa.parsa.pseudo_intensity(theirs)))
    ours = intensity(to_ambix(field, Format.n3d), field.shape[1])[0][0]
    assert angle_between(ours, vectors.sum(0)) < 1


def test_errors_wrap_at_the_seam_and_tracking_sees_a_wrong_way():
    sound, way = noise(2), np.linspace(-60, 60, 2 * RATE)
    errors = direction_errors(*(encode(sound, direction(at, 0)) for at in (175, -175)), RATE)
    assert list(errors.values()) == pytest.approx([10, 0, 10, 10], abs=1e-6)
    errors = direction_errors(*(encode(sound, direction(at, 0)) for at in (way, -way)), RATE)
    assert (errors["angle"], errors["tracking"]) == pytest.approx((0, 60), abs=2)
    assert (
        direction_errors(np.zeros((4, 2 * RATE)), encode(sound, direction(0, 0)), RATE)["angle"]
        == 90
    )


@pytest.mark.parametrize("place", PLACES)
def test_the_codec_keeps_direction_and_level(place):
    foa = encode(noise(), direction(*place))
    decoded = Codec().decode(Codec().encode(foa))
    assert decoded.shape == foa.shape
    assert direction_errors(decoded, foa, RATE)["tracking"] < 1
    assert decoded[0].std() == pytest.approx(foa[0].std(), rel=0.05)


def test_the_codec_keeps_a_diffuse_field_diffuse_and_two_sources_apart():
    codec = Codec()
    diffuse = np.stack([noise(seed=seed) for seed in range(4)]) / np.sqrt([[1], [3], [3], [3]])
    vector, energy = intensity(codec.decode(codec.encode(diffuse)), RATE)
    assert np.linalg.norm(vector) < 0.05 * energy
    assert energy == pytest.approx(intensity(diffuse, RATE)[1], rel=0.1)
    low, high = (0.05 * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE) for hertz in (200, 6500))
    latents = codec.encode(encode(low, direction(90, 0)) + encode(high, direction(0, 60)))
    assert angle_between(codec.vectors(latents)[8, [0, -1]], direction([90, 0], [0, 60])).max() < 1


def test_rotating_the_latents_is_rotating_the_sound():
    codec, turn = Codec(), Rotation.from_rotvec([0.3, -1, 2]).as_matrix()
    foa = encode(noise(), direction(30, 10)) + encode(noise(seed=1), direction(-80, 50))
    turned = codec.rotate(codec.encode(foa)[None], turn[None])[0]
    np.testing.assert_allclose(turned, codec.encode(ambisonics.rotate(foa, turn)), atol=1e-4)


def test_the_codec_is_causal_and_streams():
    codec, foa = Codec(), encode(noise(), direction(30, 10))
    latents, decoder = codec.encode(foa), Decoder(codec)
    np.testing.assert_allclose(codec.encode(foa[:, : 5 * codec.hop]), latents[:5], atol=1e-5)
    chunks = [*map(decoder, np.split(latents, [1, 4, 9])), decoder.flush()]
    np.testing.assert_allclose(np.hstack(chunks), codec.decode(latents), atol=1e-6)


def test_a_source_on_the_left_is_louder_and_sooner_in_the_left_ear():
    foa = encode(noise(), direction(90, 0))
    left, right = whole = Headphones(RATE)(foa)
    assert left.std() > 2 * right.std()
    lead = np.angle((np.fft.rfft(left) * np.fft.rfft(right).conj())[280:320].sum())
    assert 0.3e-3 < lead / (2 * np.pi * 300) < 1e-3
    ears = Headphones(RATE)
    np.testing.assert_allclose(
        np.hstack([*map(ears, np.split(foa, [10, 900], 1))]), whole, atol=1e-9
    )


def test_a_ball_is_drawn_where_it_is_across_the_seam_and_around_a_pole():
    frames = np.zeros((3, 32, 64, 3), np.float32)
    panorama.paint(frames, direction([90, 180, 0], [45, 0, 88]), np.full(3, 10), np.ones(3))
    left, seam, pole = frames[..., 0] > 0.5
    assert np.argwhere(left).mean(0) + 0.5 == pytest.approx([8, 16], abs=0.3)
    assert seam[16, [0, -1]].all()
    assert not seam[16, 32]
    assert pole[0].all()


def test_a_scenes_picture_and_sound_agree_with_its_path(simulator):
    reached = []
    for seed in range(20):
        frames, foa, (source,) = simulator.draw(np.random.default_rng(seed), 2)
        heard = track([foa], RATE)
        errors = angle_between(heard.directions, source.path.at(heard.times))[heard.active]
        assert np.median(errors) < 5
        colours = frames[0].astype(float)
        coloured = np.ptp(colours, axis=-1) > 200
        seen = panorama.pixel_directions(16, 32)[coloured].sum(0)
        assert not coloured.any() or angle_between(seen, source.path.at(np.array([0.125]))) < 12
        reached += [np.abs(angles(source.path.at(heard.times))).max(1)] * int(coloured.any())
    assert len(reached) > 15
    assert (np.max(reached, 0) > (170, 60)).all()


@pytest.mark.parametrize(
    ("azimuths", "elevations", "words"),
    [
        ([90, 90], [0, 0], "staying left"),
        ([135, 225], [0, 0], "from back left to back right"),
        ([0, 0], [-30, 85], "from low front to overhead"),
        ([90, -45, 90], [30] * 3, "from high left to high front right to high left"),
    ],
)
def test_a_caption_follows_the_path(azimuths, elevations, words):
    time, knots = np.linspace(0, 1, 6 * RATE), np.linspace(0, 1, len(azimuths))
    foa = encode(
        noise(6), direction(np.interp(time, knots, azimuths), np.interp(time, knots, elevations))
    )
    for blocks in ([foa], np.split(foa, [7, 30_001], 1)):
        assert plain_caption("dog", waypoints(track(blocks, RATE))) == f"Dog, {words}."


def test_a_diffuse_field_has_no_place():
    diffuse = np.stack([noise(seed=seed) for seed in range(4)])
    assert plain_caption("rain", waypoints(track([diffuse], RATE))) == "Rain, all around."
    assert len({*map(place_of, panorama.pixel_directions(32, 64).reshape(-1, 3))}) == 26
