"""Data sets, read and written."""

from pedcore.datasets.labels import load_dataset, save_coco

__all__ = ["load_dataset", "save_coco"]
