"""Each option is declared once, so the command line and Python agree."""

import pytest

import fairbench
from fairbench import InputError
from fairbench.api import keywords
from helpers import LOAN_OPTIONS, LOANS, QUICK, ROOT, cli, loans

STORED = ROOT / "tests" / "fixtures" / "format-1" / "run"
CALLS = {
    "run": lambda **given: fairbench.run(dataset="toy", **given),
    "run_suite": lambda **given: fairbench.run_suite("suite.toml", **given),
    "benchmark": fairbench.benchmark,
    "audit": lambda **given: fairbench.audit(loans(), protected="sex", current="status", favourable="repaid", **given),
    "only": lambda **given: fairbench.load_results(STORED).only(**given),
    "within": lambda **given: fairbench.load_results(STORED).within(**given),
    "render": lambda **given: fairbench.load_results(STORED).render(**given),
    "refit": lambda **given: fairbench.load_results(STORED).refit(**given),
}


@pytest.mark.parametrize("call", CALLS)
def test_an_unknown_keyword_is_refused(call):
    with pytest.raises(InputError, match="There is no option 'modle'"):
        CALLS[call](modle="mlp")


def test_a_near_miss_is_named_and_another_calls_keyword_is_refused():
    with pytest.raises(InputError, match="Did you mean 'model'"):
        fairbench.benchmark(modle="mlp")
    with pytest.raises(InputError, match="no option 'drop'"):
        CALLS["audit"](drop="age")


@pytest.mark.parametrize(
    ("name", "taken"), [("run", keywords.RUN), ("benchmark", keywords.BENCHMARK), ("audit", keywords.AUDIT)]
)
def test_each_option_has_its_help_under_a_heading_and_in_the_docstring(name, taken):
    sections = [" ".join(part.split()) for part in cli(name, "--help").stdout.split("\n\n")]
    docstring = " ".join(getattr(fairbench, name).__doc__.split())
    for each in (each for each in taken if each.option):
        (section,) = [part for part in sections if part.startswith(f"{each.option.heading}:")]
        assert (each.option.spelling or f"--{each.name.replace('_', '-')}") in section.split()
        assert f"{each.name} {each.option.help}" in docstring


def test_encoding_names_the_files_or_the_protocols(tmp_path):
    frame = loans().replace({"female": "Łódź"})
    frame.to_csv(tmp_path / "a.csv", index=False, encoding="cp1250", errors="replace")
    options = [*LOAN_OPTIONS, "--methods", "constant", "--jobs", 1, "--encoding", "cp1250"]
    assert "Łódź" in cli("run", "--data", "a.csv", *options, cwd=tmp_path).stdout
    results = fairbench.run(frame, **LOANS, **QUICK, methods="constant", encoding="raw")
    assert results.boards[0].record.protocol.encoding == "raw"


def test_max_loss_without_a_current_model_is_refused_before_any_fit(tmp_path):
    with pytest.raises(InputError, match="this run has none"):
        fairbench.run(loans(), **LOANS, favourable="repaid", max_loss=0.01, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
