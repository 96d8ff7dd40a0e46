"""The failures that users see. Each carries one message that names the cause."""


class HertzforgeError(Exception):
    exit_code = 1


class BadInput(HertzforgeError):
    """A spec, recording, option or built directory cannot be used."""

    exit_code = 2


class CheckFailed(HertzforgeError):
    """A core missed a goal, or differs from its model."""


class ToolError(HertzforgeError):
    """An outside tool is missing or failed."""
