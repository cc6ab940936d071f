"""Building the dementia detector from its settings. Importing this lets Keras load a saved one.

Fine-tuned encoders are part of the network. Frozen ones are part of the front end, so that their output is cached.
"""

from typing import Any

from dementia.encoders.image import load_image_encoder
from dementia.front_end import SpeechAndWordsFrontEnd
from dementia.network import DementiaNetwork
from dementia.settings import DementiaSettings
from dementia.spectrogram import SUMMARY_SIZE
from rbafe.core.config.settings import FRONT_END_SETTINGS
from rbafe.core.data.task import Task
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.pretrained import speech
from rbafe.core.pretrained.bert import load_text_encoder
from rbafe.core.pretrained.speech import load_speech_encoder


def build_front_end(settings: DementiaSettings) -> FrontEnd:
    from rbafe.core.pretrained.tokenizer import load_tokenizer

    listener = None if settings.modality == "text" else settings.speech_encoder
    return SpeechAndWordsFrontEnd(
        **settings.model_dump(include=set(FRONT_END_SETTINGS)),
        tokenizer=None if settings.modality == "audio" else load_tokenizer(settings.text_encoder, settings.tokens),
        speech_encoder=load_speech_encoder(listener) if listener else None,
        **({} if settings.fine_tune else _load_encoders(settings)),
    )


def build_network(settings: DementiaSettings, task: Task, front_end: FrontEnd) -> Network:
    own = _load_encoders(settings) if settings.fine_tune else {}
    encoders = {name: own.get(f"{name}_encoder") or getattr(front_end, f"{name}_encoder") for name in ("text", "image")}
    widths = {name: encoder.width for name, encoder in encoders.items() if encoder}
    statistics = {"text_summary": widths["text"]} if "text" in widths else {}
    if image := encoders["image"]:
        statistics |= {"summary": SUMMARY_SIZE, "image_summary": image.bands * image.width}
    if listener := front_end.speech_encoder:
        widths["image"] = listener.width
        statistics |= speech.statistics_sizes(listener.width)
    return DementiaNetwork(settings, task, widths=widths, statistics=statistics, **own)


def _load_encoders(settings: DementiaSettings) -> dict[str, Any]:
    sees = settings.modality != "text" and not settings.speech_encoder
    return {
        "text_encoder": None if settings.modality == "audio" else load_text_encoder(settings.text_encoder),
        "image_encoder": load_image_encoder(settings.image_encoder) if sees else None,
    }
