class Error(ValueError):
    """A refusal: a stable `code`, `what` went wrong, `why` it matters and `how` to fix it.

    `file` and `node` say where, and are empty when the refusal is not about a model.
    """

    def __init__(
        self, message: str, code: str, what: str, why: str, how: str, file: str, node: str
    ) -> None:
        # Keeping every argument in `args` lets the error be pickled between processes.
        super().__init__(message, code, what, why, how, file, node)
        self.code, self.what, self.why, self.how = code, what, why, how
        self.file, self.node = file, node

    def __str__(self) -> str:
        return str(self.args[0])
