"""What particular presets add to a report. A preset's YAML names its module with `analysis:`.

A module defines any of these:

    pairs(samples)                  pairs of an arena that are tested whatever the settings
    ROWS                            {name: (row record, function from findings to rows)}, for `study.analysis.<name>`
    answer(analysis)                the `Answer` on the first screen and the console, in place of the ordinary one
    questions(analysis)             the page's folded sections. What belongs to one that is left out is not written
    verdict(analysis, paragraphs)   the verdict, given the ordinary one, which can be read once
    offer(analysis, ordinary)       the `Offer` of something to export, given the ordinary one
    tables(analysis)                tables to stand before the ordinary ones

A package may add figures.py, which only drawing loads:

    charts(group)                   figures of an `ArenaGroup`, to stand before the ordinary ones
    featured(group)                 the configurations that figures of lines show, if not the ordinary choice

It may also add tracking.py:

    highlighted(findings)           the labels that the MLflow UI lists first
"""
