"""What a sweep prints at its end: the answer, as the page's first screen has it."""

import textwrap

from bench.records import Plan
from bench.report.answer import Answer
from bench.report.caveats import giveaways
from bench.report.table import as_text
from bench.report.wording import printable

WIDTH = 100


def _wrapped(text: str, later: str = "") -> str:
    return textwrap.fill(
        printable(text), WIDTH, subsequent_indent=later, break_long_words=False, break_on_hyphens=False
    )


def console(plan: Plan, made: Answer) -> str:
    blocks = [
        _wrapped(" ".join(giveaways(plan))),
        "\n".join(_wrapped(text) for text in (made.question, " ".join(made.sentences)) if text),
        f"{as_text(made.table)}\n{_wrapped(made.table.note)}" if made.table else "",
        "\n".join(_wrapped(f"{aim}: {text}", "  ") for aim, text in made.choices),
        _wrapped(" ".join(made.notes)),
        # A command stays on one line, to be copied.
        "\n".join(
            line
            for label, text in made.commands
            for line in (_wrapped(label), *(f"  {printable(each)}" for each in text.splitlines()))
        ),
    ]
    return "\n\n".join(filter(None, blocks))
