import textwrap

import mlp


def load(body, fields="", before=""):
    """A file whose `body` starts on line 6."""
    head = f"import numpy as np, mlp\n{before}\nclass Mine(mlp.Algorithm):\n    {fields}\n    def run(self, t):\n"
    return mlp.load_algorithm(mlp.Source("mine.py", head + textwrap.indent(textwrap.dedent(body).strip(), " " * 8)))
