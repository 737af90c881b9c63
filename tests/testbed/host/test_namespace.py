"""What may be passed to iproute2."""

import pytest

from lastbyte.errors import LastbyteError
from lastbyte.testbed.host.namespace import batch


@pytest.mark.parametrize("mark", [*"\n\r\t\0\x1b\x7f\x85\u2028#'\"\\"])
def test_a_batch_refuses_text_that_is_not_one_plain_command(mark):
    with pytest.raises(LastbyteError, match="cannot pass this text to ip"):
        batch("ip", ["link show lo", f"link show lo{mark}link show lo"])
