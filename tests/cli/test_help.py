import pytest


@pytest.mark.parametrize("group", [[], ["study"], ["user"]])
def test_no_summary_of_a_command_is_cut_short(yoked_here, group):
    commands = yoked_here(*group, "--help").stdout.partition("Commands:")[2]
    assert commands
    assert "..." not in commands
