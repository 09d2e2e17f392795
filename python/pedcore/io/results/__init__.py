"""Detections in files: CSV, JSON Lines, counts, COCO, YOLO and MOTChallenge."""

# `pedcore detect` uses `records` alone, which lies outside this package so that it starts without the readers.
from pedcore.io.records import Record, StreamWriter, text_format
from pedcore.io.results.collection import Results
from pedcore.io.results.readers import read_results
from pedcore.io.results.writers import YoloWriter, write_results

__all__ = ["Record", "Results", "StreamWriter", "YoloWriter", "read_results", "text_format", "write_results"]
