"""Detections in files: CSV, JSON Lines, counts, COCO, YOLO and MOTChallenge."""

from pedcore.io.results.formats import FORMATS, Record, TextFormat, format_of, text_format, yolo_name, yolo_text
from pedcore.io.results.readers import Results, read_results
from pedcore.io.results.writers import StreamWriter, YoloWriter, write_results

__all__ = [
    "FORMATS",
    "Record",
    "Results",
    "StreamWriter",
    "TextFormat",
    "YoloWriter",
    "format_of",
    "read_results",
    "text_format",
    "write_results",
    "yolo_name",
    "yolo_text",
]
