"""Make a site of Markdown pages that also read well in the repository.

- Each ``python`` block is followed by what it prints and draws.
- A link to a script that stands alone in its paragraph becomes the script's results and its code.
- The README opens the front page, and the changelog gets a page.
- Formulas become MathML, which a browser sets without a script or a download.
- In prose, a symbol such as K_uu gets a real subscript.
"""

import base64
import re
from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from running import BLOCK, run

SCRIPT = re.compile(r"(?m)(?<=\n\n)\[(.+)\]\((\S+\.py)\)$(?=\n\n|\n?\Z)")
SUBSCRIPT = re.compile(r"(?<=[^\W\d_])(?<![a-z_.].)_([a-z0-9]{1,2})(?![A-Za-z0-9_])")
FROM_ROOT = {"index": "README.md", "changelog": "CHANGELOG.md"}


def with_results(app, path):
    """The text of a page, with the results of its blocks and scripts."""
    app.env.note_dependency(path)
    results = iter(run(path))

    def script(link):
        file = (path.parent / link[2]).resolve()
        app.env.note_dependency(file)
        code = f"```python\n{file.read_text(encoding='utf-8')}```"
        folded = f"<details><summary>The code of {link[1]}</summary>\n\n{code}\n\n</details>"
        return f"{shown(*run(file)[0])}\n\n{folded}"

    text = path.read_text(encoding="utf-8")
    text = BLOCK.sub(lambda block: f"{block[0]}\n\n{shown(*next(results))}", text)
    return SCRIPT.sub(script, text)


def shown(printed, figures):
    """Markdown for one block's results."""
    parts = [f"```{{code-block}} text\n:class: printed\n\n{printed}```"] if printed else []
    for png in figures:
        address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        parts.append(f'<p><img alt="The figure that this code draws" src="{address}"></p>')
    return "\n\n".join(parts)


def read_source(app, name, source):
    path = Path(app.env.doc2path(name)).resolve()
    if name in FROM_ROOT:
        text = with_results(app, path.parents[1] / FROM_ROOT[name])
        text = re.sub(r"\]\((?!\w+:|#)", "](../", text).replace("](../docs/", "](")
        source[0] = f"{text}\n{source[0]}"
    elif path.suffix == ".md":
        source[0] = with_results(app, path)


def set_subscripts(app, tree):
    for text in list(tree.findall(nodes.Text)):
        if isinstance(text.parent, nodes.paragraph) and len(parts := SUBSCRIPT.split(text)) > 1:
            own = [nodes.subscript(p, p) if i % 2 else nodes.Text(p) for i, p in enumerate(parts)]
            text.parent.replace(text, own)


def visit_math(translator, node):
    as_block = isinstance(node, nodes.math_block)
    mathml = tex2mathml(node.astext(), as_block)
    translator.body.append(f'<div class="formula">{mathml}</div>' if as_block else mathml)
    raise nodes.SkipNode


def setup(app):
    app.connect("source-read", read_source)
    app.connect("doctree-read", set_subscripts)
    app.add_html_math_renderer("mathml", (visit_math, None), (visit_math, None))
