import av
import numpy as np

from pedcore import Frame
from pedcore.media.video.picture import VideoPicture
from pedcore.media.video.thinning import thinned


def kept(place_of, format="yuv420p"):
    """The frames that are kept of two noisy seconds at 30 a second, with a small figure at `place_of(index)`."""
    rng, frames = np.random.default_rng(0), []
    for index in range(60):
        image = rng.integers(95, 105, (270, 480, 1), np.uint8).repeat(3, 2)
        image[100:116, place_of(index) :][:, :6] = 30
        picture = VideoPicture(av.VideoFrame.from_ndarray(image, "rgb24").reformat(format=format), 1, (1, 0, 0, 1))
        frames.append(Frame(index, index / 30, "clip", picture=picture))
    return [frame.index for frame in thinned(frames)]


def test_a_still_scene_is_seen_five_times_a_second_and_a_moving_one_ten_times():
    assert kept(lambda _: 50) == [*range(0, 60, 6), 57]
    assert kept(lambda index: index) == [*range(0, 60, 3)]


def test_both_sides_of_a_change_are_kept():
    assert kept(lambda index: 50 if index < 17 else 90)[:6] == [0, 6, 12, 15, 18, 24]


def test_a_format_without_plain_brightness_counts_as_moving():
    assert kept(lambda _: 50, "rgb24") == [*range(0, 60, 3)]
