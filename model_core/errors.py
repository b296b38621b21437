"""The error that users are shown."""


class SoldNetError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show as it is."""
