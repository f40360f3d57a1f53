from fairbench_reductions import METHOD

import fairbench


def test_conforms():
    assert fairbench.check(METHOD)
