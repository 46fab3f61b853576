import pytest


@pytest.fixture
def write(project):
    """Write a file, given by its path in the project or by an absolute one."""

    def write(name, text):
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
