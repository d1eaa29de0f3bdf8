"""rebut on, rebut off"""

import argparse

from rebut.cli import flags


def register(add_command: flags.AddCommand) -> None:
    for name in ("on", "off"):
        parser = add_command(
            name,
            help=f"switch the gates {name} in this project",
            description=f"Switches the gates {name} for every conversation in this project, on this machine.",
        )
        parser.set_defaults(run=run, switch=name)


def run(arguments: argparse.Namespace) -> int:
    from rebut.gates.messages import say
    from rebut.gates.places import Project
    from rebut.gates.project import checked_settings, switch

    project = Project.at(".")
    switch(project, on=arguments.switch == "on")  # first, so that a bad setting cannot keep the gates on
    print(say(checked_settings(project), arguments.switch))
    return 0
