"""The Jinja templates of every report, and of its parts in a notebook."""

PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{{ title | private }}</title>
<style>
body { max-width: 58rem; margin: 0 auto; padding: 1rem; font: 1rem/1.5 system-ui, sans-serif;
  color: #1b1f24; background: #fff; overflow-wrap: break-word; }
h1 { font-size: 1.5rem; line-height: 1.25; }
h2 { font-size: 1.2rem; margin: 0 0 .4rem; }
section, details, footer { margin-top: 2rem; }
summary { cursor: pointer; }
summary h2 { display: inline; }
li { margin: .3rem 0; }
img { display: block; max-width: 100%; }
.lead { padding: .8rem 1rem; border-left: .3rem solid #0072b2; background: #eef5fa;
  font-size: 1.15rem; font-weight: 600; }
.table { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #d8dde3; text-align: left; vertical-align: top; }
th { border-bottom: 2px solid #1b1f24; vertical-align: bottom; }
footer { color: #57606a; font-size: .9rem; }
@media (max-width: 40rem) { table { font-size: .8rem; } th, td { padding-right: .5rem; } }
@media print { section { break-inside: avoid; } }
</style>
</head>
<body>
<h1>{{ title | private }}</h1>
<p class="lead">{{ lead | private }}</p>
{% for name, section, table, image in sections %}
{% if section.folded %}
<details id="{{ name }}"><summary><h2>{{ section.heading | private }}</h2></summary>
{% else %}
<section id="{{ name }}"><h2>{{ section.heading | private }}</h2>
{% endif %}
{% for paragraph in section.text.split("\n\n") if paragraph %}
<p>{{ paragraph | private }}</p>
{% endfor %}
{% if section.points %}
<ul>
{% for point in section.points %}
<li>{{ point | private }}</li>
{% endfor %}
</ul>
{% endif %}
{% if table is not none %}
<div class="table"><table>
<tr>{% for heading in table.columns %}<th scope="col">{{ heading }}</th>{% endfor %}</tr>
{% for row in table.to_numpy() %}
<tr>{% for cell in row %}<td>{{ cell | unbroken }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% endif %}
{% if image %}
<img alt="Figure: {{ section.heading | private }}" src="data:image/svg+xml;base64,{{ image }}">
{% endif %}
{{ ("</details>" if section.folded else "</section>") | safe }}
{% endfor %}
<footer>For research, not for diagnosis.</footer>
</body>
</html>
"""

# The classes keep MathJax from reading a user's dollar signs as a formula.
FRAGMENT = """\
<div class="tex2jax_ignore mathjax_ignore">
{% for section in sections %}
{% if section.heading %}<p><strong>{{ section.heading | private }}</strong></p>{% endif %}
{% if section.points %}<ul>{% for point in section.points %}<li>{{ point | private }}</li>{% endfor %}</ul>{% endif %}
{% if section.text %}<p>{{ section.text | private }}</p>{% endif %}
{% if section.table is not none %}{{ section.table.to_html(index=False, border=0, escape=True) | safe }}{% endif %}
{% endfor %}
</div>
"""
