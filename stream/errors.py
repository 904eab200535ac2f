"""The error that users can mend."""


class InputError(ValueError):
    """A bad file, folder or setting. Its text is the one line that the user sees."""
