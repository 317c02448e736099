"""Regenerate every figure and table from the stored results. Nothing is simulated.

python experiments/figures.py
"""

from pathlib import Path

import click

import deapcta

STORED = Path(__file__).parent / "results"

# Each report has its own family of tests, and so its own correction.
REPORTS = {
    "maze": ("maze", None),
    "balls": ("balls", None),
    "sequenced": ("sequenced", None),
    "corner": ("corner", ["cta", "bdo", "fitness"]),
    "variants": ("corner", ["cta", "cta-schedule", "cta-adaptive", "switching"]),
    "corner-rarity": ("corner-rarity", None),
    "lights": ("lights", None),
    "t-maze": ("t-maze", None),
}


@click.command(help=__doc__)
@click.option("--out", type=click.Path(path_type=Path), default="results/figures", show_default=True)
def main(out: Path) -> None:
    for name, (archive, methods) in REPORTS.items():
        click.echo(
            f"{name}\n\n{deapcta.write_report(STORED / f'{archive}.npz', out / name, methods, simulate=False)}\n"
        )


if __name__ == "__main__":
    main()
