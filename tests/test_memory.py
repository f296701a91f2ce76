import pytest

from steepest.support import memory


@pytest.mark.parametrize(
    ("line", "limited"),
    [("0::/pod/job", "pod/memory.max"), ("4:memory:/a/b", "memory/a/b/memory.limit_in_bytes")],
)
def test_the_limit_of_a_nested_control_group_is_seen(line, limited, tmp_path, monkeypatch):
    (tmp_path / limited).parent.mkdir(parents=True)
    (tmp_path / limited).write_text("5000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text(line + "\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUP_ROOT", tmp_path)
    assert memory.total_memory() == 5_000_000
