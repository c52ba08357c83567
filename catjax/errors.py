"""The one exception that users are meant to see."""


class CatjaxError(ValueError):
    """Bad input or a failed run. The message names the cause; the command line prints only that."""
