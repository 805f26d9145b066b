"""How the oracle says that it could not compute something, which is not to say that it is undefined."""


class Inconclusive(Exception):
    """No value could be computed here. The message says why, in words for the user."""


class OutOfTime(Exception):
    """The time budget is spent. Unlike `Inconclusive`, no other method should be tried."""
