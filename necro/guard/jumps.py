"""How simulated shell and Python code leaves a loop, a function or the whole program."""


class Jump(Exception): ...


class Continue(Jump): ...


class Break(Jump): ...


class Return(Jump): ...


class Exit(Jump):
    """Ends the program. In Python, it also stands for an exception that the code raises."""
