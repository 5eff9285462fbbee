import os

import pytest
from hypothesis import HealthCheck, settings
from support import SAMPLES, grade

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    """The sample class's results, and the folder that holds them. Tests only read it."""
    out = tmp_path_factory.mktemp("sample")
    return grade(SAMPLES, out), out
