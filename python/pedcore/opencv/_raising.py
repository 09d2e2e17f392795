"""The way to `_errors`, which is imported only once there is an error."""


def as_cv2_error(error: Exception) -> Exception:
    """Return an error like this one that ``except cv2.error`` catches too."""
    from pedcore.opencv._errors import convert

    return convert(error).with_traceback(error.__traceback__)
