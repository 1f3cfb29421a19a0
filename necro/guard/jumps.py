"""How the readers of shell and Python leave a loop, a function or the whole program."""


class Jump(Exception): ...


class Continue(Jump): ...


class Break(Jump): ...


class Return(Jump): ...


class Exit(Jump):
    """In Python, also an exception that the code raises."""
