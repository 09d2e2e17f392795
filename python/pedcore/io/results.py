"""Detections in files: CSV, JSON Lines, counts, COCO, YOLO and MOTChallenge."""

from pedcore.results.collection import Results
from pedcore.results.readers import read_results
from pedcore.results.records import Record, StreamWriter, text_format
from pedcore.results.writers import YoloWriter, write_results

__all__ = ["Record", "Results", "StreamWriter", "YoloWriter", "read_results", "text_format", "write_results"]
