"""The commands of `coop`, in the order of its help."""

import typer

from . import listing, play, protocols, replay, serve, studies, train, upgrade

app = typer.Typer(
    help="Cooperative card games for reinforcement learning: train, compare, solve and play.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(listing.listing)
app.command()(listing.rules)
app.command()(train.train)
app.command("eval")(protocols.evaluate)
app.command()(protocols.crossplay)
app.command()(protocols.strangers)
app.command()(protocols.lexicon)
app.command()(protocols.solve)
app.command()(protocols.exam)
app.command()(play.play)
app.command()(serve.serve)
app.command()(replay.replay)
app.command()(studies.sweep)
app.command()(studies.report)
app.command()(upgrade.upgrade)
app.command()(serve.backup)
app.command()(serve.forget)
