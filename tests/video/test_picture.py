"""Frames look as a player shows them, and are converted no further than is asked."""

import pickle
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import pedcore
from footage import frames_of, walker, write_video
from pedcore import _core
from pedcore.media.images import as_pixels

SCENE = walker()
BARS = np.repeat(np.uint8([[[200, 30, 30], [30, 200, 30], [30, 30, 200], [0, 0, 0], [255] * 3]] * 64), 32, axis=1)


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def shrunk(image, size):
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BOX))


def first(path):
    return next(iter(list(frames_of(path))))


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(1, 200),
    st.integers(1, 5),
    st.sampled_from([(0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)]),
    st.booleans(),
    st.booleans(),
)
def test_the_kernel_follows_the_standard(instruction_set, width, height, shares, full, halve):
    random, step = np.random.default_rng(width), 1 + halve
    y = random.integers(0, 256, (height * step, width * step), np.uint8)
    u, v = random.integers(0, 256, (2, (len(y) + 1) // 2, (y.shape[1] + 1) // 2), np.uint8)
    got = _core.from_yuv420(y, u, v, shares, full, halve).array()
    _core.cap_instruction_set(_core.instruction_sets()[0])
    assert np.array_equal(got, _core.from_yuv420(y, u, v, shares, full, halve).array())
    _core.cap_instruction_set(instruction_set)

    luma = np.floor(y.reshape(height, step, width, step).mean(axis=(1, 3)) + 0.5)
    luma = luma if full else (luma - 16) * 255 / 219
    cb, cr = (
        np.kron(c - 128.0, np.ones((3 - step,) * 2))[:height, :width] * (1 if full else 255 / 224) for c in (u, v)
    )
    red, blue = luma + 2 * (1 - shares[0]) * cr, luma + 2 * (1 - shares[1]) * cb
    green = (luma - shares[0] * red - shares[1] * blue) / (1 - sum(shares))
    assert np.abs(got - np.dstack([red, green, blue]).clip(0, 255)).max() < 0.56


def test_a_frame_without_colour_is_searched_as_grey():
    y, neutral = np.arange(256, dtype=np.uint8).reshape(16, 16), np.full((8, 8), 128, np.uint8)
    assert np.array_equal(_core.from_yuv420(y, neutral, neutral, (0.299, 0.114), True, False).array(), y)
    with pytest.raises(ValueError, match="half the size"):
        _core.from_yuv420(y, neutral[1:], neutral, (0.299, 0.114), True, False)


@pytest.mark.parametrize("color_range", [1, 2])
@pytest.mark.parametrize("colorspace", [1, 6])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le", "yuv422p", "yuv444p", "yuv444p10le"])
def test_matrix_range_and_depth_are_followed(tmp_path, pix_fmt, colorspace, color_range):
    fields = {"pix_fmt": pix_fmt, "colorspace": colorspace, "color_range": color_range}
    frame = first(write_video(tmp_path / "a.mp4", [BARS], "libx264", **fields))
    assert np.abs(frame.image[32, 16::32] - BARS[32, 16::32].astype(int)).max() <= 3
    assert np.abs(frame.picture.planes((80, 32)).array()[16, 8::16] - BARS[32, 16::32].astype(int)).max() <= 3


@pytest.mark.parametrize(
    ("codec", "pix_fmt"),
    [("mjpeg", "yuvj420p"), ("mjpeg", "yuvj422p"), ("ffv1", "gray"), ("ffv1", "yuva420p"), ("ffv1", "bgr0")],
)
@pytest.mark.parametrize("size", [(160, 208), (159, 207)])
def test_planes_are_the_pixels_or_their_half(tmp_path, codec, pix_fmt, size):
    scene = np.dstack([SCENE[..., 1]] * 3) if pix_fmt == "gray" else SCENE
    scene = scene[: size[1], : size[0]].copy()
    frame = first(write_video(tmp_path / "a.mkv", [scene], codec, pix_fmt=pix_fmt))
    assert distance(frame.image, scene) < 4
    assert np.array_equal(frame.picture.planes(size).array(), _core.Image(frame.image).array())
    assert frame.picture.planes((81, 10)).size == size
    small = frame.picture.planes((40, 52))
    assert distance(small.array(), shrunk(_core.Image(frame.image).array(), small.size)) < 2


def test_a_thermal_recording_is_scaled_as_a_deep_photo_is(tmp_path):
    band = SCENE[..., 1].astype(np.uint16) * 4 + 29_000
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        video = container.add_stream("ffv1", 10, width=160, height=208, pix_fmt="gray16le")
        container.mux([*video.encode(av.VideoFrame.from_ndarray(band, "gray16le")), *video.encode()])
    assert np.ptp(image := first(tmp_path / "a.mkv").image) > 200
    assert np.array_equal(image[..., 0], as_pixels(band))


def test_hdr10_is_brought_to_an_ordinary_screen(tmp_path):
    light = (203 * (SCENE / 255) ** 2.4 / 10_000) ** 0.1593017578125
    coded = np.rint(255 * ((0.8359375 + 18.8515625 * light) / (1 + 18.6875 * light)) ** 78.84375).astype(np.uint8)
    frame = first(write_video(tmp_path / "a.mp4", [coded], "libx264", pix_fmt="yuv420p10le", color_trc=16))
    assert distance(frame.image, SCENE) < distance(coded, SCENE) / 2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_the_display_matrix_is_followed(tmp_path, quarters, mirrored):
    """The stored picture is also squeezed, which is undone before it is turned."""
    stored = np.rot90(SCENE[:, ::-1] if mirrored else SCENE, -quarters)
    stored = shrunk(stored.copy(), (stored.shape[1] // 2, stored.shape[0]))
    path = write_video(tmp_path / "a.mp4", [stored] * 2, "libx264", sample_aspect_ratio=Fraction(2))
    cos, sin, flip = [1, 0, -1, 0][quarters], [0, 1, 0, -1][quarters], -1 if mirrored else 1
    data = bytearray(path.read_bytes())
    start = data.index(b"tkhd") + 44
    data[start : start + 20] = (np.array([cos * flip, -sin, 0, sin * flip, cos]) << 16).astype(">i4").tobytes()
    path.write_bytes(data)
    for frame in frames_of(path):
        assert frame.picture.size == (160, 208)
        assert distance(frame.image, SCENE) < 5
        assert distance(frame.picture.planes((80, 104)).array(), shrunk(SCENE, (80, 104))) < 5


@pytest.mark.parametrize(("size", "shape"), [((160, 104), Fraction(1, 2)), ((120, 208), Fraction(4, 3))])
@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.avi", "mpeg4")])
def test_pixels_become_square_by_stretching(tmp_path, name, codec, size, shape):
    path = write_video(tmp_path / name, [shrunk(SCENE, size)], codec, sample_aspect_ratio=shape)
    assert distance(first(path).image, SCENE) < 5


@pytest.mark.parametrize("in_codec", [Fraction(0), Fraction(1)])
def test_the_containers_pixel_shape_overrules_the_codecs(tmp_path, in_codec):
    path = write_video(tmp_path / "a.mp4", [shrunk(SCENE, (160, 104))], "libx264", sample_aspect_ratio=in_codec)
    data = bytearray(path.read_bytes())
    start = data.index(b"pasp" if in_codec else b"btrt")
    data[start : start + 12] = b"pasp" + np.array([1, 2], ">u4").tobytes()
    path.write_bytes(data)
    assert distance(first(path).image, SCENE) < 5


@pytest.mark.parametrize("threads", [1, 4])
def test_size_and_shape_may_change_on_the_way(tmp_path, threads):
    parts = [((160, 104), Fraction(1, 2)), ((80, 104), Fraction(0)), ((160, 208), Fraction(1))]
    paths = [
        write_video(tmp_path / f"{n}.ts", [shrunk(SCENE, size)] * 8, "libx264", sample_aspect_ratio=shape)
        for n, (size, shape) in enumerate(parts)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(path.read_bytes() for path in paths))
    frames = list(frames_of(tmp_path / "a.ts", threads=threads))
    assert [frame.picture.size for frame in frames] == [(160, 208)] * 8 + [(80, 104)] * 8 + [(160, 208)] * 8
    assert all(distance(frame.image, shrunk(SCENE, frame.picture.size)) < 5 for frame in frames)


@pytest.mark.parametrize(
    ("codec", "pix_fmt"), [("mpeg2video", "yuv420p"), ("libx264", "yuv420p"), ("libx264", "yuv422p")]
)
def test_interlaced_frames_lose_their_combs(tmp_path, codec, pix_fmt):
    woven = SCENE.copy()
    woven[1::2] = walker(3)[1::2]

    def interlace(stream):
        stream.codec_context.options = {"flags": "+ildct+ilme"}

    path = write_video(tmp_path / "a.ts", [woven] * 3, codec, pix_fmt=pix_fmt, adjust=interlace)
    with av.open(str(path)) as container:
        assert next(container.decode(video=0)).interlaced_frame
    image = first(path).image
    assert min(distance(image, SCENE), distance(image, walker(3))) < 0.75 * distance(woven, SCENE)
    assert len(pedcore.detect(image)) == 1


def test_a_frame_is_converted_once_and_only_if_asked(tmp_path, monkeypatch):
    path, calls, convert = write_video(tmp_path / "a.avi", [SCENE] * 6), [], _core.from_yuv420
    monkeypatch.setattr(_core, "from_yuv420", lambda *arguments: calls.append(1) or convert(*arguments))
    frames = list(frames_of(path, every=2))
    assert not calls
    assert frames[1].image is frames[1].image
    assert len(calls) == 1
    assert np.array_equal(pickle.loads(pickle.dumps(frames[0])).image, frames[0].image)


@pytest.mark.parametrize("matrix", [8, 10])  # YCgCo, and BT.2020 with constant luminance
def test_a_matrix_that_ffmpeg_cannot_convert_still_shows_the_brightness(tmp_path, matrix):
    grey = SCENE[..., [1, 1, 1]]
    path = write_video(
        tmp_path / "a.mkv", [grey], "ffv1", adjust=lambda video: setattr(video.codec_context, "colorspace", matrix)
    )
    assert first(path).picture.frame.colorspace == matrix
    assert distance(first(path).image, grey) < 2
