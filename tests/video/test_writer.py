"""Written videos keep their source's timing and sound, and play."""

import itertools
import json
import os
import re
import shutil
import signal
import struct
import subprocess
from contextlib import closing, suppress
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import pedcore
from footage import frames_of, number_of, numbered, serve, walker, write_video
from pedcore.media.frame import Frame
from pedcore.media.sources import WRITABLE_VIDEO_SUFFIXES, find_sources
from pedcore.media.video.reader import recorded_frames
from pedcore.media.video.spherical import add_to_mp4
from pedcore.media.video.writer import VideoWriter

every_container = pytest.mark.parametrize("suffix", sorted(WRITABLE_VIDEO_SUFFIXES))


def copy(source, target, every=1, stop=None):
    with closing(VideoWriter(target, find_sources([source])[0], every)) as writer:
        for frame in frames_of(source, every=every):
            if frame.index == stop:
                raise KeyboardInterrupt
            writer.write(frame.image, frame)
    return target


def heard(path):
    """Return the seconds after the first picture at which the tone starts, it stops, and the sound ends."""
    with av.open(str(path)) as container:
        origin = next(container.decode(video=0)).time
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    samples = np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames]).astype(float))
    loud = np.flatnonzero(samples > samples.max() / 2)
    return (np.array([loud[0], loud[-1], len(samples)]) / frames[0].rate + frames[0].time - origin).tolist()


@every_container
def test_uneven_timing_and_sound_are_kept(tmp_path, suffix):
    tenths = [3, 4, 5, 13, 14, 30, 31]
    source = write_video(tmp_path / "in.mkv", map(numbered, range(7)), "libx264", ticks=tenths, sound_seconds=4)
    frames = list(frames_of(out := copy(source, tmp_path / f"new/out{suffix}")))
    assert [number_of(frame.image) for frame in frames] == list(range(7))
    assert [frame.time for frame in frames] == pytest.approx(np.array(tenths) / 10 - 0.3, abs=0.002)
    assert heard(out) == pytest.approx([0.7, 1.2, 3.7], abs=0.04)


@every_container
@pytest.mark.parametrize(
    ("rate", "every"), [(Fraction(120037, 1000), 1), (Fraction(30000, 1001), 4), (Fraction(1, 2), 1)]
)
def test_any_rate_keeps_its_length(tmp_path, suffix, rate, every):
    source = write_video(tmp_path / "in.mp4", map(numbered, range(24)), "libx264", rate=rate)
    out = copy(source, tmp_path / f"out{suffix}", every)
    assert [number_of(frame.image) for frame in frames_of(out)] == list(range(0, 24, every))
    with av.open(str(out)) as container:
        assert container.duration / 1e6 == pytest.approx(float(24 / rate), abs=0.003)


def test_a_recording_at_an_address_keeps_its_sound(tmp_path):
    source = write_video(tmp_path / "in.ts", map(numbered, range(20)), "libx264", sound_seconds=2)

    def respond(handler):
        handler.send_response(200)
        handler.send_header("Content-Length", str(source.stat().st_size))
        handler.end_headers()
        handler.wfile.write(source.read_bytes())

    with serve(respond) as address:
        assert heard(copy(f"{address}/in.ts?a=b", tmp_path / "out.mp4")) == pytest.approx(heard(source), abs=0.15)


def test_a_pause_of_a_night_fits_only_some_containers(tmp_path):
    source = write_video(tmp_path / "in.mkv", map(numbered, range(3)), "libx264", ticks=[0, 1, 300_000])
    assert [frame.time for frame in frames_of(copy(source, tmp_path / "out.mkv"))] == [0, 0.1, 30_000]
    for name in "out.mp4", "out.avi":
        with pytest.raises(ValueError, match="long pause before frame 2"):
            copy(source, tmp_path / name)
        assert len(list(frames_of(tmp_path / name))) == 2


def test_the_sound_of_joined_recordings_stays_with_the_picture(tmp_path):
    source = write_video(tmp_path / "in.ts", [numbered(0)] * 20, "mpeg2video", sound_seconds=2)
    once = heard(source)
    source.write_bytes(source.read_bytes() * 2)
    assert heard(copy(source, tmp_path / "out.mp4"))[:2] == pytest.approx([once[0], once[1] + 2], abs=0.25)


@every_container
def test_an_interrupted_video_plays_and_its_sound_stops_too(tmp_path, suffix):
    source = write_video(tmp_path / "in.mp4", map(numbered, range(100)), "libx264", sound_seconds=10)
    with pytest.raises(KeyboardInterrupt):
        copy(source, out := tmp_path / f"out{suffix}", stop=20)
    assert [number_of(frame.image) for frame in frames_of(out)] == list(range(20))
    assert 2 <= heard(out)[2] < 2.5


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_an_interrupt_inside_a_write_loses_no_frame_in_the_middle(tmp_path, suffix):
    images, handler = [walker(n) for n in range(30)], signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    for attempt in range(6):
        out = tmp_path / f"{attempt}{suffix}"
        with closing(VideoWriter(out, threads=1)) as writer, suppress(KeyboardInterrupt):
            for index in itertools.count():
                writer.write(images[index % 30], Frame(index, None, "photo"))
                if index == 30:
                    signal.setitimer(signal.ITIMER_VIRTUAL, 0.002)
        times = [frame.time for frame in frames_of(out)]
        assert times == pytest.approx(np.arange(max(len(times), index)) / 10)
    signal.signal(signal.SIGVTALRM, handler)


@every_container
def test_photos_of_any_size_keep_their_colours(tmp_path, suffix):
    colour = np.full((51, 77, 3), (200, 40, 90), np.uint8)
    with closing(VideoWriter(out := tmp_path / f"12:30 caf\udce9 %d{suffix}")) as writer:
        for pixels in colour, np.full((200, 100), 30, np.uint8), colour[::-2, ::2]:
            writer.write(pixels, Frame(7, None, "photo"))
    assert [frame.time for frame in frames_of(out)] == pytest.approx([0, 0.1, 0.2])
    video = cv2.VideoCapture(str(out.rename(tmp_path / f"a{suffix}")))
    whole, tall, small = (video.read()[1][..., ::-1].astype(int) for _ in range(3))
    assert whole.shape == tall.shape == (52, 78, 3)
    assert max(np.abs(whole - colour[0, 0]).max(), np.abs(small[26, 39] - colour[0, 0]).max()) <= 5
    assert [tall[26, 5].mean(), tall[26, 39].mean()] == pytest.approx([0, 30], abs=4)


@every_container
def test_no_metadata_is_copied(tmp_path, suffix):
    def label(stream):
        stream.container.metadata.update(location="+48.8577+002.2950/", title="Hideout")
        stream.metadata["handler_name"] = "Hideout"

    source = write_video(tmp_path / "in.mov", [numbered(0)], "libx264", sound_seconds=2, adjust=label)
    assert b"+48.8577" in source.read_bytes()
    assert not re.search(rb"48\.8577|Hideout|loci", copy(source, tmp_path / f"out{suffix}").read_bytes())


PAGE = """<body><script>
const play = name => new Promise(done => {
  const video = Object.assign(document.createElement("video"), {src: name, muted: true, playbackRate: 4});
  video.onerror = () => done(video.error.message);
  video.onended = () => done([video.duration, video.videoWidth, video.webkitDecodedFrameCount,
                              video.webkitAudioDecodedByteCount > 0]);
  document.body.append(video);
  video.play();
});
Promise.all(["out.mp4", "out.webm"].map(play)).then(results => console.log("RESULT", JSON.stringify(results), "END"));
</script>"""


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs Chromium")
def test_a_browser_plays_it(tmp_path):
    source = write_video(tmp_path / "in.avi", map(walker, range(15)), sound_seconds=1.5)
    for name in "out.mp4", "out.webm":
        copy(source, tmp_path / name)
    (tmp_path / "page.html").write_text(PAGE)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update"
    flags += " --enable-logging=stderr --autoplay-policy=no-user-gesture-required"
    command = ["timeout", "60", "chromium", *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += [f"--user-data-dir={tmp_path}/profile", (tmp_path / "page.html").as_uri()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        found = next(filter(None, (re.search("RESULT (.*) END", line) for line in browser.stderr)), None)
        browser.terminate()
    assert json.loads(found[1]) == [[pytest.approx(1.5, abs=0.05), 160, 15, True]] * 2


@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
def test_a_time_lapse_plays_as_fast_whatever_its_real_rate(tmp_path, suffix):
    [source] = find_sources([write_video(tmp_path / "in.mp4", map(numbered, range(4)))], fps=0.1)
    with closing(VideoWriter(out := tmp_path / f"out{suffix}", source)) as writer:
        for frame in recorded_frames(source):
            writer.write(frame.image, frame)
    assert [frame.time for frame in frames_of(out)] == pytest.approx([0, 0.1, 0.2, 0.3])


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
@pytest.mark.parametrize(
    ("tags", "written"), [((9, 18), (9, 18)), ((12, 13), (12, 13)), ((1, 1), (1, 1)), ((9, 16), (9, 1))], ids=str
)
def test_colours_keep_their_meaning(tmp_path, suffix, tags, written):
    """HLG, Display P3 and BT.709 keep their tags. HDR10 has been mapped to an ordinary curve."""
    patch, fields = np.full((64, 64, 3), (150, 60, 50), np.uint8), {"color_primaries": tags[0], "color_trc": tags[1]}
    source = write_video(tmp_path / "in.mp4", [patch] * 2, "libx264", **fields)
    with av.open(str(copy(source, tmp_path / f"out{suffix}"))) as container:
        frame = next(container.decode(video=0))
    assert (frame.color_primaries, frame.color_trc, frame.colorspace == 9) == (*written, tags[0] == 9)
    shown, expected = (next(frames_of(path)).image[32, 32] for path in (tmp_path / f"out{suffix}", source))
    assert shown.tolist() == pytest.approx(expected.tolist(), abs=3)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_a_sphere_stays_one(tmp_path, suffix):
    """FFmpeg reads the source's projection, and in an MP4 the copy's."""
    source = tmp_path / "in.mp4"
    with av.open(str(source), "w") as container:
        video = container.add_stream("mpeg4", 10, width=64, height=64)
        for _ in range(5):
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8))))
        container.mux(video.encode(None))
    assert b"pherical" not in copy(source, tmp_path / f"flat{suffix}").read_bytes()
    fields = "Spherical>true", "Stitched>true", "StitchingSoftware>SECRET", "ProjectionType>equirectangular"
    add_to_mp4(source, "".join(f"<GSpherical:{field}" for field in (*fields, "StereoMode>top-bottom")))
    target = copy(source, tmp_path / f"out{suffix}")
    assert b"SECRET" not in target.read_bytes()
    with av.open(str(target)) as container:
        frames = list(container.decode(video=0))
        assert len(frames) == 5
        if suffix == ".mkv":
            assert "equirectangular" in container.streams.video[0].metadata["SPHERICAL-VIDEO"]
        else:
            kinds = [struct.unpack_from("i", bytes(frames[0].side_data[key]))[0] for key in ("SPHERICAL", "STEREO3D")]
            assert kinds == [0, 2]  # equirectangular, top and bottom


def test_an_avi_shows_wide_colours_though_it_cannot_state_them(tmp_path):
    colour = np.array([190, 110, 60], np.uint8)
    source = write_video(tmp_path / "a.mp4", [np.tile(colour, (64, 96, 1))], "libx264", color_primaries=9, color_trc=18)
    pedcore.blur(source, tmp_path / "b.avi")
    to_srgb = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])  # BT.2407
    light = to_srgb @ ((colour / 255 + 0.055) / 1.055) ** 2.4
    shown = next(frames_of(tmp_path / "b.avi")).image[9, 9]
    assert shown == pytest.approx(255 * (1.055 * light ** (1 / 2.4) - 0.055), abs=6)
