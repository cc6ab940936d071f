"""What a journal asks for: who took part, who was left out, and the TRIPOD+AI checklist."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.checks.covariates import covariate_table
from rbafe.core.report.page import Section
from rbafe.core.runs.job import Job

Record = dict[str, Any]
MOST_CATEGORIES = 12


def participants(job: Job) -> Section:
    """A row for each speaker's first recording in each class."""
    task, table = job.audit.task, covariate_table(job.audit, job.settings.covariates)
    first = ~pd.DataFrame({"speaker": job.speakers, "class": job.targets if task.classes else 0}).duplicated()
    table = table if task.classes else table.assign(**{task.target: job.audit.targets})
    parts = {f'Class "{name}"': table[first & (job.targets == index)] for index, name in enumerate(task.classes)}
    parts["All"] = table[~pd.Series(job.speakers).duplicated()]
    lines = {"Speakers": [float(len(part)) for part in parts.values()]}
    for name, column in table.items():
        own = [part[name] for part in parts.values()]
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
            lines |= {f"{name}, mean": [each.mean() for each in own], f"{name}, SD": [each.std() for each in own]}
        else:
            for value in sorted(column.value_counts().index[:MOST_CATEGORIES]):
                lines[f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}"] = [
                    each.eq(value).sum() for each in own
                ]
        if column.isna().any():
            lines[f"{name} not given"] = [each.isna().sum() for each in own]
    cells = [[name, *map(_tidy, values)] for name, values in lines.items()]
    text = "Counts of speakers, and their values at their first recording."
    return Section("Participants", text, pd.DataFrame(cells, columns=["Characteristic", *parts], dtype=object))


def _tidy(value: float) -> object:
    return None if np.isnan(value) else int(value) if value == int(value) else round(float(value), 3)


def flow(record: Record, job: Job) -> Section:
    audit, tested = job.audit, record["tested"]
    steps = {"Listed": [each.speaker for each, _ in audit.loaded], **audit.left_out, "Analysed": list(job.speakers)}
    analysed = set(job.speakers)
    lines = [
        (step, len(speakers), len(set(speakers) - (analysed if step in audit.left_out else set())))
        for step, speakers in steps.items()
    ]
    lines.append(("Tested", tested["recordings"], tested["speakers"]))
    text = "A speaker counts as left out only if none of their recordings was analysed."
    return Section(
        "Flow of participants", text, pd.DataFrame(lines, columns=["Step", "Recordings", "Speakers"]), folded=True
    )


def checklist(record: Record, job: Job) -> Section:
    text = (
        "The topics of TRIPOD+AI (Collins et al., BMJ 2024), in our own words. The run fills in what it knows. An "
        "empty answer is yours to give, and journals will want the official form."
    )
    table = pd.DataFrame(_items(record, job), columns=["Item", "Say", "This run"])
    return Section("TRIPOD+AI checklist", text, table, folded=True, saved_as="tripod_ai")


def _items(record: Record, job: Job) -> Iterator[tuple[int, str, str]]:
    task, settings, trained = job.audit.task, job.settings, bool(record["folds"])
    kind = f"the classes {', '.join(task.classes)}" if task.classes else "a score"
    balance = "Classes were weighted equally" if settings.balance_classes or settings.probe_only else "Nothing"
    rule = "the class that is likeliest relative to how common it is"
    if settings.specificity or settings.sensitivity:
        rule = f"a threshold for {'specificity' if settings.specificity else 'sensitivity'}, from training speakers"
    answers = {
        "In the title, whether a model was built or tested, for whom, and of what": "",
        "An abstract that can stand alone": "",
        "The clinical need, who would use the model, and known inequalities in that care": "",
        "The aim: to build a model, to test one, or both": "Built and tested"
        if trained
        else "Tested on another corpus",
        "Where the data come from, and when they were gathered": "Synthetic voices" * record["synthetic"],
        "The setting, who was eligible, and any treatment that they had": "",
        "How the data were cleaned and checked": "Audited for unusable files, repeats and shared speakers",
        "What is predicted; who assessed it, and whether blind": f"{task.target}, as {kind}. The rest is open",
        "What the model is given": job.spec.describe(settings.without_folders()),
        "Why the study has this size": "",
        "What was done about missing values": "Rows with no target were left out; covariates took the training mean",
        "How the model was fitted and its performance measured": f"On {record['protocol']}; see Methods",
        "What was done about unequal classes": balance if task.classes else "Does not apply",
        "What was done about fairness": "Results are given by group; nothing was adjusted" * bool(record["groups"]),
        "What the model puts out": f"A probability, and {rule}" if task.classes else "A score within its scale",
        "How training and test data differ": "",
        "Ethical approval and consent": "",
        "Funding, interests, protocol and registration; where data and code can be had": "",
        "How patients and the public took part": "",
        "Who took part, and who was left out": "See Participants, and Flow of participants",
        "How many people each analysis had": f"{len(set(job.speakers))}, of whom {record['tested']['speakers']} tested",
        "How others can get the model": "As model.keras with config.yaml, or through `export`" * trained,
        "Performance with its uncertainty, also in groups": f"{record['verdict']['headline']} See Metrics",
        "Any updating of the model": "Started from an earlier run" if settings.init else "None",
        "What the results mean": "",
        "The study's limits": "",
        "How the model would be used in care, and what must come first": "",
    }
    return ((number, *item) for number, item in enumerate(answers.items(), 1))
