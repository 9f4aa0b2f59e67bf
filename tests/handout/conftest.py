import pytest

import derive


@pytest.fixture
def built(tmp_path):
    """Notes to the text of the file that they make. In the notes, ''' stands for a fence."""

    def build(notes, ending="md", **options):
        (tmp_path / "notes.md").write_text(notes.replace("'''", "```"), "utf-8")
        derive.build(tmp_path / "notes.md", output := tmp_path / f"out.{ending}", **options)
        return output.read_text("utf-8", "replace")

    return build
