"""Writing a video that plays as its source does."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pedcore._checks import thread_count
from pedcore.media.frame import Frame
from pedcore.media.images.code_points import numbered_profile
from pedcore.media.images.display_tags import in_srgb
from pedcore.media.sources import Source
from pedcore.media.video.ffmpeg import FULL_RANGE, Clock, av, filter_chain, reformat
from pedcore.media.video.opening import demux, open_container
from pedcore.media.video.picture import VideoPicture
from pedcore.media.video.reader import Capture
from pedcore.media.video.spherical import add_to_mp4, spherical_xml

_H264 = "libx264", {"preset": "veryfast", "crf": "20", "bf": "0"}, "aac"  # B-frames would muddle uneven timing
_CODECS = {
    ".webm": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "30", "b": "0"}, "libopus"),
    ".avi": ("mjpeg", {"qmin": "3", "qmax": "3"}, "pcm_s16le"),
}
_MP4 = (".mp4", ".mov")
_PHOTO_RATE, _LIVE_RATE, _SAMPLE_RATE, _TICKS = 10, 30, 48_000, 90_000
_LONGEST_PAUSE = {".avi": 60_000, ".mp4": 2**31 - 2, ".mov": 2**31 - 2}  # in steps of the time base
_LONGEST_SILENCE = 600  # seconds of a gap in the sound that are filled; a longer one is left open
_LIMITED_RANGE, _BT601, _BT2020 = 1, 6, 9  # as FFmpeg numbers them
_SRGB = 1, 13  # its primaries and its curve
_BIT_EXACT = av.container.Flags.bitexact.value  # no random identifiers, so equal runs write equal files


class VideoWriter:
    """A video with the timing of its frames and the sound of `source`, but none of its metadata.

    The first picture sets the size, and later ones are fitted into it. Photos last 0.1 s each. `every` tells how many
    of the source's frames each stands for. `close` leaves a file that plays, even after an interrupted `write`.
    """

    def __init__(self, path: Path, source: Source | None = None, every: int = 1, threads: int | None = None) -> None:
        self._path, self._source, self._every, self._threads = path, source, every, thread_count(threads)
        self._stack = ExitStack()
        self._video: av.VideoStream | None = None
        self._sound: Iterator[tuple[float, int]] = iter(())
        self._tick, self._index, self._heard = -1, 0, 0.0

    def write(self, pixels: NDArray[np.uint8], frame: Frame) -> None:
        """Add RGB or grey `pixels`, to be shown at the time of `frame`."""
        height, width = pixels.shape[:2]
        if width % 2 or height % 2:  # players take even sizes
            pixels = np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 0)][: pixels.ndim], "edge")
        video = self._video or self._open(pixels.shape[1], pixels.shape[0], frame)
        encoder = video.codec_context
        if encoder.name == "mjpeg" and (profile := numbered_profile(encoder.color_primaries, encoder.color_trc)):
            pixels = np.asarray(in_srgb(Image.fromarray(pixels), profile))  # as an AVI has no tags for colours
        if pixels.shape[:2] != (encoder.height, encoder.width):
            pixels = np.asarray(ImageOps.pad(Image.fromarray(pixels), (encoder.width, encoder.height)))
        tick = self._tick + 1 if frame.time is None else round((frame.time - self._start) * self._pace / self._base)
        if tick <= self._tick:
            return  # an AVI has a steady rate, and no place for this one
        if tick - self._tick > _LONGEST_PAUSE.get(self._path.suffix.lower(), tick + 1):
            raise ValueError(f"{self._path} cannot hold the long pause before frame {frame.index}; write an .mkv file")
        rgb = av.VideoFrame.from_ndarray(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3), "rgb24")
        rgb.colorspace = encoder.colorspace  # for the coded frame, since PyAV 17 has no name for BT.2020's matrix
        coded = reformat(rgb, format="yuv420p", dst_color_range=encoder.color_range)
        coded.pts, coded.duration, coded.time_base = tick, self._duration, self._base
        self._tick, self._index = tick, frame.index
        self._encode(video, coded)
        while self._heard < (tick + self._duration) * self._base:
            self._heard, _ = next(self._sound, (np.inf, 0))

    def close(self) -> None:
        """Finish the file. Sound that outlasts the source's picture is kept, if its last frame was reached."""
        video, self._video = self._video, None
        with self._stack:
            if video is not None:
                self._encode(video, None)
                for _, pictures in self._sound:
                    if pictures > self._index + self._every:
                        break
                for stream in self._output.streams.audio:
                    self._output.mux(stream.encode(None))

    def _open(self, width: int, height: int, first: Frame) -> av.VideoStream:
        source, suffix, self._start = self._source, self._path.suffix.lower(), first.time or 0.0
        rate = Fraction(_PHOTO_RATE) if first.time is None else Fraction(_LIVE_RATE, self._every)
        if source and source.kind == "photo" and source.fps:
            rate = Fraction(source.fps / self._every).limit_denominator(10**6)
        origin, track, picture, self._pace = 0.0, None, first.picture, 1.0
        if source and (source.kind == "video" or source.is_download or source.suffix == ".m3u8"):  # never a camera
            with suppress(OSError), closing(Capture(source, threads=1)) as capture:
                if capture.finite:
                    picture = next(iter(capture)).picture
                    rate, origin = capture.rate.limit_denominator(10_000) / self._every, capture.clock.origin or 0.0
                    self._pace = source.fps / capture.rate if source.fps else 1.0  # a time-lapse stays one
                    track = self._stack.enter_context(open_container(source)).streams.best("audio")
        self._base = 1 / rate if suffix == ".avi" or first.time is None else Fraction(1, _TICKS)
        self._duration = round(1 / rate / self._base)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        sphere = spherical_xml(picture.frame, first.name) if isinstance(picture, VideoPicture) else ""
        flags = {"movflags": "faststart"} if suffix in _MP4 and not sphere else {}
        if sphere and suffix in _MP4:  # once the file is closed, and whole
            self._stack.push(lambda error, *_: None if error or self._tick < 0 else add_to_mp4(self._path, sphere))
        self._output = self._stack.enter_context(av.open(str(self._path.absolute()), "w", container_options=flags))
        self._output.flags |= _BIT_EXACT
        codec, options, sound_codec = _CODECS.get(suffix, _H264)
        video = cast(av.VideoStream, self._output.add_stream(codec, rate, options, width=width, height=height))
        if sphere and suffix not in _MP4:
            video.metadata["spherical-video"] = sphere
        encoder = video.codec_context
        encoder.time_base, encoder.thread_type, encoder.thread_count = self._base, "AUTO", self._threads
        encoder.colorspace, encoder.color_range = _BT601, FULL_RANGE if codec == "mjpeg" else _LIMITED_RANGE
        if isinstance(picture, VideoPicture):  # or a phone's HLG would look washed out
            encoder.color_primaries, encoder.color_trc = picture.colours
            if encoder.color_primaries == _BT2020 and codec != "mjpeg":
                encoder.colorspace = _BT2020
        elif source and source.kind == "photo":  # or a player would guess them from the size
            encoder.color_primaries, encoder.color_trc = _SRGB
        encoder.flags |= av.codec.context.Flags.frame_duration
        if isinstance(track, av.AudioStream) and track.codec_context and track.codec_context.channels:
            layout = "stereo" if track.codec_context.channels > 1 else "mono"
            sound = cast(av.AudioStream, self._output.add_stream(sound_codec, _SAMPLE_RATE, layout=layout))
            recoding = self._recode(track, sound, origin + self._start * self._pace)
            self._sound = self._stack.enter_context(closing(recoding))
        self._video = video
        return video

    def _encode(self, video: av.VideoStream, frame: av.VideoFrame | None) -> None:
        # In one call, so that Ctrl-C cannot drop a packet on its way: the frames after it build on it.
        list(map(self._output.mux, map(video.encode, [frame])))

    def _recode(self, track: av.AudioStream, sound: av.AudioStream, origin: float) -> Generator[tuple[float, int]]:
        """Copy sound bit by bit, and yield how far it has come: in seconds, and in the source's pictures."""
        clock, pictures, step, written, like = Clock(origin), 0, 0.0, 0, None
        for packet in _readable(track):
            pictures += isinstance(packet.stream, av.VideoStream) and not packet.is_discard
            frames: list[av.AudioFrame] = []
            with suppress(av.FFmpegError):  # a gap in the sound, which is filled with silence
                frames = track.decode(packet) if packet.stream is track else []
            for frame in frames:
                time, step = clock.time(frame.time, step), frame.samples / frame.rate
                if time - written / _SAMPLE_RATE > _LONGEST_SILENCE:
                    written, like = round(time * _SAMPLE_RATE), None
                if like != (like := (frame.format.name, frame.layout.name, frame.rate)):
                    target = f"{_SAMPLE_RATE}:async=1:first_pts=0:osf=flt:ochl={sound.codec_context.layout.name}"
                    graph, since = filter_chain(frame, "aresample", target), written / _SAMPLE_RATE
                frame.pts, frame.time_base = round((time - since) * frame.rate), Fraction(1, frame.rate)
                graph.push(frame)
                with suppress(BlockingIOError):
                    while isinstance(resampled := graph.pull(), av.AudioFrame):
                        resampled.pts, written = written, written + resampled.samples
                        self._output.mux(sound.encode(resampled))
            yield written / _SAMPLE_RATE, pictures


def _readable(track: av.AudioStream) -> Iterator[av.Packet[Any]]:
    with suppress(av.FFmpegError):  # the reader reports damage
        yield from demux(cast(av.container.InputContainer, track.container))
