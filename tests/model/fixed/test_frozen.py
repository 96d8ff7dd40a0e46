import pytest
from hertzforge.model.fixed.scaling import Scaling
from pydantic import ValidationError


@pytest.mark.parametrize("change", [{"facter": 2}, {"factor": 2.5}, {"shift": None}], ids=str)
def test_a_change_is_validated(change):
    with pytest.raises(ValidationError):
        Scaling(factor=1, shift=0).changed(**change)
