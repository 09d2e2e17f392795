"""The filters' definitions in plain NumPy and OpenCV, in float64."""

import cv2
import numpy as np

from pedcore import _core
from pedcore._sliding import Layout, WindowSearch
from pedcore.grid import Scan


def scan_of(pixels, layout=Layout(), min_height=None, threads=1):  # noqa: B008
    image = _core.Image(pixels)
    return Scan(image, WindowSearch(min_height or layout.box[3], None, layout).grid(image.size), threads)


def grey_of(pixels):
    return pixels if pixels.ndim == 2 else ((pixels.astype(int) @ [1, 2, 1] + 2) // 4).astype(np.uint8)


def window_scores(pixels, scan, make_map, score):
    """Return score(the part of make_map(grey level) under the window) for each window."""
    width, height = scan.grid.pyramid.window
    maps = [
        make_map(cv2.resize(grey_of(pixels), level.size, interpolation=cv2.INTER_LINEAR_EXACT))
        for level in scan.grid.pyramid.levels
    ]
    places = scan.grid.pyramid.locate(np.arange(len(scan.grid)))
    return np.array([score(maps[i][max(y, 0) : y + height, max(x, 0) : x + width]) for i, x, y in places])


def sobel(grey):
    return cv2.Sobel(grey, cv2.CV_64F, 1, 0), cv2.Sobel(grey, cv2.CV_64F, 0, 1)


def magnitudes(grey):
    return np.hypot(*sobel(grey))


def binned_magnitudes(grey):
    dx, dy = sobel(grey)
    bins = np.degrees(np.arctan2(dy, dx)) % 180 // 20
    return np.hypot(dx, dy)[..., None] * (bins[..., None] == np.arange(9))


def entropy(binned):
    histogram = binned.sum(axis=(0, 1))
    shares = histogram[histogram > 0] / histogram.sum()
    return -(shares * np.log(shares)).sum()


def fourier_length(length):
    lengths = sorted(2**a * 3**b * 5**c for a in range(12) for b in range(8) for c in range(6))
    return min(lengths, key=lambda candidate: abs(candidate - length))


def saliency(grey, shrink=4):
    height, width = grey.shape
    working = fourier_length(width / shrink), fourier_length(height / shrink)
    spectrum = np.fft.fft2(cv2.resize(grey.astype(float), working, interpolation=cv2.INTER_AREA))
    log = np.log(np.abs(spectrum) + 1e-9)
    residual = log - np.mean([np.roll(log, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)], axis=0)
    smooth = cv2.GaussianBlur(np.abs(np.fft.ifft2(np.exp(residual + 1j * np.angle(spectrum)))) ** 2, (17, 17), 2.5)
    return cv2.resize((smooth - smooth.min()) / np.ptp(smooth), (width, height), interpolation=cv2.INTER_LINEAR)
