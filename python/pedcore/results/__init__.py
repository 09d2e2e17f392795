"""Detections in files. `pedcore.io.results` has the public names."""
