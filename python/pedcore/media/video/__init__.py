"""Sources of frames, and video files in and out."""
