"""From `--dataset` and `--data` to a corpus."""

import importlib
import os
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rbafe.core.config.settings import DataSettings, reads_words
from rbafe.core.corpora.builder import CorpusBuilder
from rbafe.core.corpora.manifest import holds_words_alone, manifest_table, read_manifest
from rbafe.core.corpora.tree import FileTree
from rbafe.core.data.missing import without_missing_codes
from rbafe.core.data.recording import Corpus
from rbafe.core.text.reading import load_timed
from rbafe.core.utils.errors import InputError, suggest_names

CORPUS_NAMES = ("demo", "avec2014", "modma", "daic_woz", "e_daic", "eatd", "androids", "adress", "adresso", "pitt")


def load_corpus(settings: DataSettings) -> Corpus:
    """The corpus that `settings.dataset` names: the demo, a known corpus or a manifest."""
    return without_missing_codes(_load(settings), settings.missing)


def public_name(corpus: str) -> str:
    """For a model, which is passed on. A manifest's name may tell of a clinic or a patient."""
    return corpus if corpus in CORPUS_NAMES else "its owner's own recordings"


def declared_languages(settings: DataSettings) -> list[str]:
    """Those that the corpus, its rows or its transcripts declare, the commonest first."""
    if settings.dataset in CORPUS_NAMES:
        return [importlib.import_module(f"rbafe.core.corpora.{settings.dataset}").LANGUAGE]
    languages: Counter[str | None] = Counter()
    for recording in _load(settings).recordings:
        with suppress(InputError):  # The audit reports it.
            chat = load_timed(recording.transcript)
            languages[recording.language or (chat.language if chat else None)] += 1
    return [language for language, _ in languages.most_common() if language]


def lacks_audio(settings: DataSettings) -> bool:
    """Whether the corpus is a manifest of words alone."""
    with suppress(InputError):  # Loading it reports that.
        return settings.dataset not in CORPUS_NAMES and holds_words_alone(manifest_table(Path(settings.dataset or "")))
    return False


def _load(settings: DataSettings) -> Corpus:
    dataset = settings.dataset
    if not dataset:
        raise InputError(f"Give --dataset: a manifest, or one of {', '.join(CORPUS_NAMES)}.")
    if dataset == "demo":
        from rbafe.core.corpora.demo import load_demo  # Here, since no other corpus needs a synthesiser.

        return load_demo(settings)
    if dataset in CORPUS_NAMES:
        return _load_named(dataset, settings)
    path = Path(dataset)
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises on an overlong name)
        raise InputError(f"{path} is a folder; give the manifest in it, or --dataset NAME --data {path}.")
    if not path.suffix and not os.path.exists(path):  # noqa: PTH110
        raise InputError(
            f'"{dataset}" is neither a manifest nor a corpus; {suggest_names(dataset.lower(), CORPUS_NAMES)}'
        )
    if settings.subset is not None:
        raise InputError("subset is for named corpora; in a manifest, delete the rows that you do not want.")
    corpus = read_manifest(path, settings)
    if settings.data is not None:
        return replace(corpus, notes=(*corpus.notes, "--data is not used: a manifest's paths start from its folder."))
    return corpus


def _load_named(name: str, settings: DataSettings) -> Corpus:
    """Each corpus is a module with `load`, its SUBSETS (the default first), LANGUAGE, HOW_TO_OBTAIN and LAYOUT."""
    module = importlib.import_module(f"rbafe.core.corpora.{name}")
    subset = (settings.subset or module.SUBSETS[0]).lower()
    if subset not in module.SUBSETS:
        raise InputError(f'{name} has no subset "{subset}"; {suggest_names(subset, module.SUBSETS)}')
    places = [Path(root) / name for root in (os.environ.get("RBAFE_DATA"), "data") if root]
    places = [place.expanduser() for place in ([Path(settings.data)] if settings.data else places)]
    folder = next(filter(os.path.isdir, places), None)
    options = {"participant_only": settings.participant_only, "with_words": reads_words(settings)}
    corpus = folder and module.load(CorpusBuilder(name, FileTree(folder), subset, **options))
    if not corpus or not corpus.recordings:
        reasons = "".join(f"\n{problem}" for problem in corpus.problems[:5]) if corpus else ""
        part = f" ({subset}; --set subset= takes {', '.join(module.SUBSETS)})" if corpus and module.SUBSETS[1:] else ""
        raise InputError(
            f"No {name} recordings{part} were found in {folder or ' or '.join(map(str, places))}.{reasons}\n"
            f"{module.HOW_TO_OBTAIN}\n"
            f"Then pass its folder as --data DIR, or put it in $RBAFE_DATA/{name} or data/{name}. "
            f"The layout expected, at any depth:\n{module.LAYOUT}"
        )
    return replace(corpus, recordings=tuple(replace(each, language=module.LANGUAGE) for each in corpus.recordings))
