"""CSV files as people save them, and arithmetic on their columns."""

import numpy as np
import pytest

from proofs.fitting import FitError, fit
from proofs.fitting.formulas import read_columns
from proofs.fitting.sources import as_table


@pytest.fixture
def columns(tmp_path):
    def read(text, formula, encoding="utf-8"):
        (path := tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return [np.asarray(each.values).tolist() for each in read_columns(formula, as_table(path))]

    return read


@pytest.mark.parametrize("text", [
    "a,b\n1.5,-2\n1200,4\n",
    "\ufeffa,b\r\n1.5,-2\r\n1200,4",
    "a;b\n1,5;-2\n1.200;4\n",
    "sep=;\na;b\n1,5;-2\n1200;4\n",
    "a\tb\n1.5\t−2\n1,200\t4\n",
    '"","a","b"\n"1",1.5,-2\n"2","1,200",4\n',
    "Results, spring\n\n# by the lab\n A , b ,,\n1.5, -2,,\n   \n,,,\n1.2e3, 4,,\n",
    "Trial 7,,\nid,a,b\nx,1.5,-2\nid,a,b\ny,1200,4\n",
    "a  b\n1.5  -2\n1200  4\n",
])  # fmt: skip
def test_forms_of_one_table(columns, text):
    assert columns(text, "a,b") == [[1.5, 1200], [-2, 4]]


def test_encodings_one_column_and_no_header(columns):
    assert columns("größe\tb\n1\t2\n", "größe", "utf-16") == [[1]]
    assert columns("a\n1,5\n2,25\n", "a") == [[1.5, 2.25]]
    assert columns("1,2,3\n4,5,6\n", "V2..V3") == [[2, 5], [3, 6]]


@pytest.mark.parametrize(("text", "message"), [
    ("", "is empty"),
    ("a,b\n", "no rows"),
    ("a,a\n1,2\n", "several columns called a"),
    ("a,b\n1,2\n1,5,2\n", "line 3 of data.csv has 3 cells"),
    ("a;b\n1,234;2\n", "may mean 1.234 or 1234"),
    ("id,a\nx,1\ny,2\nTotal,3\n", "line 4 of data.csv is a summary"),
    ("a,b\nkg,m\n1,2\n3,4\n", "line 2 of data.csv looks like a second header"),
    ("age,b\n1,2\n", "no column a"),
])  # fmt: skip
def test_messages_name_the_cause(columns, text, message):
    with pytest.raises(FitError, match=message):
        columns(text, "a")


@pytest.mark.parametrize(("formula", "values"), [
    ("1, 1000/(273.2 + t)", [1, [1000 / 275.2, 1000 / 281.2]]),
    ("-t^2", [[-4, -64]]),
    ("log2(t), max(t, 3)", [[1, 3], [3, 8]]),
    ("Sepal.Length + `dose (mg)` * dose (mg)", [[1.5, 10.5]]),
    ("sex=F, sex != 'f', class", [[1, 0], [0, 1], [7, 9]]),
    ("t > 1 and not t >= 8, t = 2 | t = 3, 1 < t < 3", [[1, 0], [1, 0], [1, 0]]),
    ("present(gap) & gap > 0", [[0, 1]]),
])  # fmt: skip
def test_arithmetic(columns, formula, values):
    assert columns("t,Sepal.Length,dose (mg),sex,class,gap\n2,0.5,1,F,7,NA\n8,1.5,3,M,9,4\n", formula) == values


@pytest.mark.parametrize(
    "formula", ["open('x')", "t.real", "t[0]", "[t for t in t]", "t +", "lambda: 1", "(" * 500 + "t"]
)
def test_nothing_is_executed(columns, formula):
    with pytest.raises(FitError, match="cannot read"):
        columns("t\n1\n", formula)


def long_file(changes):
    """More rows than show a file's form. Line 2 has a = 0."""
    lines = ["site,a,b", *(f'"{"nw"[row % 2]}",{row},{row / 4}' for row in range(3000))]
    return "".join(f"{changes.get(number, line)}\n" for number, line in enumerate(lines, 1))


@pytest.mark.parametrize("late", [
    '"w",2499,624.75', "w, 2499 ,6.2475e2", 'w,"2,499",624.75', "\nw,2499,624.75", "# n,1,2\nw,2499,624.75",
    "site,a,b\nw,2499,624.75", ' "w",2499,624.75', "w,2499,624.75,,", ",,\nw,2499,624.75",
])  # fmt: skip
def test_a_long_file_reads_alike_whatever_comes_late(columns, late):
    rows = np.arange(3000)
    assert columns(long_file({2501: late}), "a, b, site=w, a='7'") == [
        each.tolist() for each in (rows, rows / 4, rows % 2, rows == 7)
    ]


@pytest.mark.parametrize(("changes", "message"), [
    ({2501: "w,NA,1"}, "a is missing in line 2501"),
    ({2501: "w,nan,1"}, "a is missing in line 2501"),
    ({9: "w,1,", 2501: "w,1,?"}, "b is missing in line 9"),
    ({2400: "", 2501: "w,nan,1"}, "a is missing in line 2501"),
    ({2400: '"n\nw",1,1', 2501: "w,nan,1"}, "a is missing in line 2502"),
    ({2501: "w,1,2,3"}, "line 2501 of data.csv has 4 cells"),
    ({3001: "Total,1,2"}, "line 3001 of data.csv is a summary"),
])  # fmt: skip
def test_a_late_fault_in_a_long_file_is_placed(tmp_path, model, changes, message):
    (path := tmp_path / "data.csv").write_text(long_file(changes))
    with pytest.raises(FitError, match=message):
        fit(model("linear-regression"), path, bind={"x": "a", "y": "b"})
