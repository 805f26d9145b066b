"""The `%%derive` cell magic, which `%load_ext proofs` installs."""

from proofs.checking import check_all


def derive(line: str, cell: str) -> None:
    """Check each line of the cell. A line that starts with `given` is a hypothesis for the lines after it."""
    from IPython.display import display

    given: list[str] = []
    cases = []
    for text in (each.strip() for each in (line, *cell.splitlines())):
        keyword, _, rest = text.partition(" ")
        if keyword.lower().rstrip(":") == "given":
            given.append(rest)
        elif text and not text.startswith(("%", "#")):
            cases.append((text, tuple(given)))
    for result in check_all(cases):
        display({"text/plain": str(result), "text/html": result._repr_html_()}, raw=True)
