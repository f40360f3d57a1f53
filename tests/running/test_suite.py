import pytest

import fairbench
from fairbench import InputError
from helpers import figures


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('dataset = ["toy"]', "unknown key 'dataset'. Valid keys: datasets"),
        ('datasets = ["toy"]\nprotocol.repeat = 2', "protocol: unknown key 'repeat'"),
        (
            '[[experiment]]\ndatasets = ["toy"]\nmethod.hardt.strength = [0]',
            "experiment 1: method.hardt: unknown key 'strength'",
        ),
        ('datasets = ["toy"]\nmethod.hart.strengths = [0]', "Unknown method 'hart'.*hardt"),
        ('datasets = ["toy"]\nmethods = ["zafar"]\nmethod.zafar.params.solvr = "dccp"', "zafar.*solvr"),
        ('datasets = ["toy"]\ncriteria = ["odds"]', "Unknown criterion 'odds'.*equalized_odds, fpr"),
        ('datasets = ["toy"]\nmethod.zafar.strengths = { from = 1, to = 0 }', "from, to and count"),
        ('methods = ["hardt"]', "names no data"),
        ("datasets = [", "not valid TOML"),
    ],
)
def test_mistakes_are_refused_by_name(tmp_path, text, message):
    (tmp_path / "suite.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        fairbench.run_suite(tmp_path / "suite.toml", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_grids_and_solvers_reach_the_estimators(tmp_path):
    (tmp_path / "suite.toml").write_text(
        """
        datasets = ["german"]
        methods = ["penalized-sd", "by-cvxpy"]
        protocol.repeats = 1
        method.penalized-sd = { strengths = { from = 0.5, to = 1, count = 2 }, nuisance.l2 = [2] }
        method.by-cvxpy = { use = "penalized-sd", strengths = [0.5, 1], params = { solver = "cvxpy", l2 = 2 } }
        """
    )
    rows = figures(fairbench.run_suite(tmp_path / "suite.toml", out=tmp_path / "run", jobs=1, quiet=True))
    assert rows["penalized-sd"]["strength"] in (0.5, 1)
    assert rows["penalized-sd"]["groups"] == rows["by-cvxpy"]["groups"] != []
