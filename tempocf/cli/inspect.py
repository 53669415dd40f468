import json

from tempocf.cli import options
from tempocf.cli.output import emit, terminal


def command(
    source: options.Source,
    sets: options.Sets = None,
    form: options.FactsFormat = "table",
    threads: options.Threads = None,
) -> None:
    """Say how a file was read, and what is in it."""
    from tempocf.data.load import load, settings_for
    from tempocf.data.summary import summarize
    from tempocf.report.inspection import print_summary

    facts = summarize(load(*settings_for(source, options.data_keys(sets))))
    if form == "json":
        return emit(json.dumps(facts, indent=1) + "\n")
    with terminal() as console:
        print_summary(source, facts, console)
