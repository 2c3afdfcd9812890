import pytest

from yoked.recruitment.checklist import is_local
from yoked.studies.pilots import add_pilots
from yoked.studies.store import list_studies


@pytest.mark.parametrize(
    ("address", "status"), [("http://localhost:8000", "open"), ("https://lab.example", "draft")]
)
def test_a_new_server_lets_no_stranger_into_its_pilots(engine, address, status):
    with engine.begin() as connection:
        add_pilots(connection, local=is_local(address))
        assert {study.status for study in list_studies(connection)} == {status}
