"""Read Hydra's own flags, such as ``--cfg`` and ``-m``, wherever they stand among overrides."""

import argparse
from collections.abc import Sequence

from hydra._internal.utils import get_args_parser

from rewardlearn.errors import InputError


def parse_flags(command: str, arguments: Sequence[str]) -> argparse.Namespace:
    """Parse with Hydra's own parser, so that every spelling which it accepts works here."""
    parser = get_args_parser()
    parser.prog = f"rewardlearn {command}"
    parser.usage = "%(prog)s [KEY=VALUE ...] [-m] [--cfg job] [--help]"
    options = parser.parse_intermixed_args(arguments)
    if options.resolve and not (options.cfg or options.help):
        raise InputError("--resolve only goes with --cfg, as in --cfg job --resolve")
    if options.package and not options.cfg:
        raise InputError("--package only goes with --cfg, as in --cfg job --package optimizer")
    if options.experimental_rerun:  # Hydra would unpickle the file, which can run any code
        raise InputError(
            "--experimental-rerun is not supported. To continue a run, repeat its command."
        )
    return options


def spell_flags(options: argparse.Namespace) -> list[str]:
    """Write the flags out again for Hydra, refusing those that it cannot take together."""
    given = {
        f"--{name.replace('_', '-')}": value
        for name, value in vars(options).items()
        if value and name != "overrides"
    }
    modes = ("--run", "--multirun", "--cfg", "--info", "--shell-completion")
    if len(chosen := [flag for flag in modes if flag in given]) > 1:
        raise InputError(f"{chosen[0]} and {chosen[1]} cannot be used together")
    return [flag if value is True else f"{flag}={value}" for flag, value in given.items()]
