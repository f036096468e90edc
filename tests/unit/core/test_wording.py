from convdv.core.wording import counted


def test_only_one_is_singular():
    assert [counted(number, "job") for number in (0, 1, 2, 1001)] == ["0 jobs", "1 job", "2 jobs", "1,001 jobs"]
