"""Tables of the commands and of their options."""

from typing import Any

import typer.main
from markup import sentence, table

from slipangle.cli.commands import app

COMMANDS: dict[str, Any] = typer.main.get_command(app).commands


def _name(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar or parameter.name.upper()}`"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return f"`{flags}`" if parameter.is_flag else f"`{flags} {parameter.metavar or parameter.name.upper()}`"


def _default(parameter: Any) -> str:
    if parameter.required:
        return "Required"
    if isinstance(stated := getattr(parameter, "show_default", None), str):
        return stated
    return "" if parameter.default is None or isinstance(parameter.default, bool) else str(parameter.default)


def command(name: str) -> str:
    rows = ((_name(each), _default(each), each.help or "") for each in COMMANDS[name].params)
    return f"{sentence(COMMANDS[name].help)}\n\n{table(('Option', 'Default', 'Meaning'), rows)}"


WRITERS = {"command": command}
