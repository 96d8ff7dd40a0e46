import pytest
from hertzforge.model.kinds import check_spec
from hertzforge.model.spec import parse_spec
from hertzforge.scripts.bench.survey import SPECS, outcome, plausible_spec


def test_no_spec_of_the_survey_contradicts_itself():
    for seed in range(SPECS):
        check_spec(parse_spec(plausible_spec(seed)))


@pytest.mark.parametrize("seed", range(2))
def test_the_first_few_build(seed):
    assert outcome(plausible_spec(seed))[0] == "built"
