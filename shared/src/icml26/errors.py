"""The errors that a user is meant to read."""


class UserError(Exception):
    """Bad input or a missing resource. Commands print it as one line and exit with status 1."""


def one_line(error: BaseException) -> str:
    """An error's message on a single line; errors not written for users keep their type's name."""
    if isinstance(error, UserError):
        message = str(error)
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        message = f"{type(error).__name__}: {error}"
    return " ".join(message.split())
