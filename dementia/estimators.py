"""The dementia detector as scikit-learn estimators."""

import dementia.model  # noqa: F401 (It registers the layers of a fitted estimator that comes from another process.)
from dementia.settings import SPEC
from rbafe.core.api.estimators import SpeechClassifier, SpeechRegressor


class DementiaClassifier(SpeechClassifier):
    """Classes from speech and words. The words come from X's `text` or `transcript` column, or else from Whisper."""

    spec = SPEC


class DementiaRegressor(SpeechRegressor):
    """A score, such as the MMSE, from speech and words."""

    spec = SPEC
