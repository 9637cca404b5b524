import pytest
from projects import Project


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A finished run of the tiny config. Tests change copies of it."""
    project = Project.create(tmp_path_factory.mktemp("built"))
    project.run()
    return project
