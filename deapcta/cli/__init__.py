"""The `deapcta` command. Each command imports what it needs as it runs, so that help is instant."""

import click

from deapcta.cli.run import run
from deapcta.cli.studies import archive, drop, export, replay, report
from deapcta.cli.tasks import score, show, tasks


@click.group("deapcta", commands=[run, report, export, score, replay, archive, drop, tasks, show])
@click.help_option("-h", "--help")
@click.version_option(package_name="deapcta")
def main() -> None:
    """Evolve robot controllers with behavioural diversity (BDO) and the creative thinking approach (CTA)."""
