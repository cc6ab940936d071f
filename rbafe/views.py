"""The views of a recording's statistics that the linear probe weighs against each other; see `core.model.blend`."""

from rbafe.core.model.linear_probe import FeatureGroup
from rbafe.core.pretrained import speech
from rbafe.features import summary

VOICE, PACE, TIMBRE = (
    FeatureGroup("summary", each.start, each.stop) for each in (summary.VOICE, summary.PACE, summary.TIMBRE)
)
VIEWS = (
    {VOICE: 1.0},
    {VOICE: 1.0, PACE: 0.15, TIMBRE: 0.2},
    {VOICE: 1.0, PACE: 0.5, TIMBRE: 1.0},
    {PACE: 0.5, TIMBRE: 1.0},
)
VIEWS_WITH_ENCODER = (
    *speech.VIEWS,
    {speech.MOMENTS: 1.0, PACE: 0.3},
    {speech.MOMENTS: 1.0, VOICE: 1.0},
    VIEWS[0],
    VIEWS[2],
)
