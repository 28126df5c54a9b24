import asyncio
import json

import pytest

from extender.kube.api.client import ApiError
from extender.kube.api.lease import read_lease
from tests.kube.api.test_watch import JSON, client_given


def read(folder, answer):
    async def run():
        async with client_given(folder, [(JSON, json.dumps(answer).encode())]) as (client, _):
            return await read_lease(client, "berth-system", "berth")

    return asyncio.run(run())


def test_a_lease_names_its_holder(tmp_path):
    assert read(tmp_path, {"spec": {"holderIdentity": "host_1"}}).holder_identity == "host_1"


@pytest.mark.parametrize("answer", [[], {}, None, {"spec": {"leaseDurationSeconds": "soon"}}])
def test_json_that_is_no_lease_is_a_passing_fault(tmp_path, answer):
    with pytest.raises(ApiError, match="is not a Lease") as error:
        read(tmp_path, answer)
    assert error.value.is_passing
