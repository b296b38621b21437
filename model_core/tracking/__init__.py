"""From points followed through a shot to a camera that stands on level ground. It needs only NumPy."""
