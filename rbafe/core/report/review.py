"""One page on which to check a diarisation by ear. It holds a few seconds of every voice, so it is private."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import av
import numpy as np

from rbafe.core.data.turns import Spans, total_seconds
from rbafe.core.report.figures import COLOURS
from rbafe.core.report.page import render
from rbafe.core.report.template import PAGE

_PAGE = (
    PAGE.partition("<body>")[0].replace("img-src data:", "media-src data:")
    + """\
<body>
<h1>{{ title }}</h1>
<p class="lead">{{ lead }}</p>
<p>Listen to each voice, and check its role. To settle a doubt, correct the roles in the recording's RTTM file
if they are wrong, then empty its <code>problem_to_mend</code> cell in manifest.csv. This page holds people's
voices: keep it as you do the recordings.</p>
{% for each in recordings %}
<section><h2>{{ each.name }}</h2>
{% if each.doubt %}<p><strong>In doubt: {{ each.doubt | private }}.</strong></p>{% endif %}
{% if each.turns %}
<p>Evidence: {{ each.evidence }}. The turns are in {{ each.rttm }}, and end at {{ clock(each.end) }}.</p>
<table style="width: 100%">
{% for role, spans in each.turns.items() %}
<tr><td style="white-space: nowrap; vertical-align: middle; width: 9rem">{{ role }}, {{ clock(total(spans)) }}</td>
<td style="vertical-align: middle">
<svg role="img" aria-label="When the {{ role }} speaks" viewBox="0 0 {{ each.end }} 1"
preserveAspectRatio="none" style="width: 100%; height: 1.4rem; background: #f1f3f5; display: block">
<path fill="{{ colours[role] }}" d="{% for start, end in spans %}M{{ '%.2f' % start }} 0H{{ '%.2f' % end }}V1H\
{{ '%.2f' % start }}z{% endfor %}"/></svg></td>
<td style="width: 16rem">{% if each.clips[role] %}<audio controls preload="none" style="width: 16rem; height: 2rem"
src="data:audio/mpeg;base64,{{ each.clips[role] }}"></audio>{% endif %}</td></tr>
{% endfor %}
</table>
{% endif %}
</section>
{% endfor %}
<footer>For research, not for diagnosis.</footer>
</body>
</html>
"""
)


class Reviewed(NamedTuple):
    name: str
    doubt: str
    rttm: str = ""
    evidence: str = ""
    turns: Mapping[str, Spans] = {}
    clips: Mapping[str, str] = {}  # from `as_mp3`

    @property
    def end(self) -> float:
        return max(spans[-1][1] for spans in self.turns.values())


def review_page(lead: str, recordings: Sequence[Reviewed]) -> str:
    return render(
        _PAGE,
        title="Who speaks when",
        lead=lead,
        recordings=sorted(recordings, key=lambda each: not each.doubt),
        colours=dict(zip(("participant", "interviewer", "other"), COLOURS, strict=False)),
        total=total_seconds,
        clock=lambda seconds: "{}:{:02}".format(*divmod(round(seconds), 60)),
    )


def as_mp3(signal: np.ndarray, sample_rate: int) -> str:
    """In base 64, and at one level."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("mp3", sample_rate, layout="mono", bit_rate=24000)
        frame = av.AudioFrame.from_ndarray((0.7 * signal / np.abs(signal).max())[None], "fltp", "mono")
        frame.sample_rate = sample_rate
        container.mux([*stream.encode(frame), *stream.encode(None)])  # type: ignore[attr-defined]
    return base64.b64encode(file.getvalue()).decode()
