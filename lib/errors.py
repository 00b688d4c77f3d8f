"""The one exception that means "the input is wrong, not the program"."""


class InputError(ValueError):
    """A parameter, file or model that cannot be used. The message names the cause."""

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: a notebook shows the message alone, as the stack would only bury it.
        return [f"InputError: {self}"]
