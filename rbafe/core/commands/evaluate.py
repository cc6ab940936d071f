from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import add_set_option, execute, make_parser
from rbafe.core.errors import InputError

if TYPE_CHECKING:
    from rbafe.core.model.family import Family
    from rbafe.core.model.saved import SavedRun
    from rbafe.core.settings import Settings


def main(package: str) -> None:
    parser = make_parser(
        package, "evaluate", "Test a trained run on another corpus, leaving out speakers it has heard."
    )
    parser.add_argument("run", metavar="RUN", help="the folder that train wrote")
    parser.add_argument("--dataset", metavar="NAME|MANIFEST", required=True, help="a manifest or a known corpus")
    parser.add_argument("--data", metavar="DIR", help="a named corpus's folder (else $RBAFE_DATA/NAME, data/NAME)")
    parser.add_argument(
        "--target", metavar="COLUMN", help="the truth (default: the run's column, else label, else score)"
    )
    add_set_option(parser)
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder for the report")
    parser.add_argument("--overwrite", action="store_true", help="replace an evaluation that is already there")
    parser.add_argument("--different-people", action="store_true", help="the same id in a manifest is someone else")
    parser.add_argument("--same-scale", action="store_true", help="the scores are on the scale that the run learnt")
    execute(package, parser, _evaluate)


def _evaluate(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.backend import start_quietly
    from rbafe.core.checks.audit import audit
    from rbafe.core.corpora.load import load_corpus
    from rbafe.core.evaluation import transfer
    from rbafe.core.evaluation.covariates import covariate_table
    from rbafe.core.evaluation.overlap import refuse_hidden_overlap
    from rbafe.core.evaluation.stored import read_record, task_of
    from rbafe.core.model.saved import open_run
    from rbafe.core.progress import tell
    from rbafe.core.training.job import Job, findings, read_all_words
    from rbafe.core.training.run_folder import MODEL, choose_folder

    saved = open_run(family, arguments.run, {})
    run = read_record(saved.model.parent)
    if Path(arguments.out, MODEL).exists():
        raise InputError(f"{arguments.out} holds a trained run, whose results would be lost; choose another --out.")
    folder = choose_folder(arguments.out, "", "", overwrite=arguments.overwrite)
    settings = _settings(saved, arguments)
    refuse_hidden_overlap(run["corpus"], arguments.dataset)
    corpus, trained = transfer.undivided(load_corpus(settings)), task_of(run)
    settings = settings.model_copy(update={"target": settings.target or transfer.likeliest_target(trained, corpus)})
    checked = audit(corpus, settings, needs_transcripts=family.needs_words(settings))
    tell(findings(checked))
    checked.refuse_if_unfit()
    reading = transfer.plan_transfer(
        trained, checked.task, same_scale=arguments.same_scale, positive_given=bool(settings.positive)
    )
    checked, notes = transfer.without_heard(run, checked, different_people=arguments.different_people)
    covariate_table(checked, settings.covariates)
    plan = transfer.plan_controls(checked, settings)
    plan = replace(plan, notices=(*notes, reading.note(), *plan.notices))
    for notice in plan.notices:
        tell(f"Note: {notice}")
    job = Job(family, settings, checked, checked.targets, read_all_words(family, checked, settings), plan)
    start_quietly()
    from rbafe.core.evaluation.results import results_table
    from rbafe.core.retest import retest

    print(f"\n{results_table(retest(saved, job, reading, folder))}\n\nSaved in {folder}.")
    return 0


def _settings(saved: "SavedRun", arguments: Namespace) -> "Settings":
    """The run's own, but for those that describe a corpus, which start afresh."""
    from rbafe.core.configuration import checked, parse_assignments
    from rbafe.core.settings import DataSettings
    from rbafe.core.training.job import with_absolute_paths

    of_a_corpus = {*DataSettings.model_fields, "covariates", "folds"}
    options = {key: value for key in ("dataset", "data", "target") if (value := getattr(arguments, key))}
    chosen = parse_assignments(arguments.set) | options
    kept = saved.settings.model_dump(exclude=of_a_corpus - {"participant_only"} | {"speaker_mean"})
    settings = checked(saved.family, kept | chosen)
    allowed = of_a_corpus | set(saved.family.input_settings)
    if fixed := sorted(chosen.keys() - allowed):
        raise InputError(f'"{fixed[0]}" is fixed once trained; only {", ".join(sorted(allowed))} can change.')
    return with_absolute_paths(settings)
