import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker, so that it is made only once."""
    for item in items:
        group = "built" if "built" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
