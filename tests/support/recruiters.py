"""Local stand-ins for Prolific's and SONA's APIs, which behave as their documentation says."""

import asyncio
import re
from collections import defaultdict
from decimal import Decimal

import pytest
from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import SecretStr

from tests.support.server import serving

TOKEN = "stand-in-prolific-token"
CREDIT_TOKEN = "stand-in-credit-token"
STUDY_ID = "study77"
LARGEST_PAGE = 2
HERE = "/admin/studies/study/recruitment"
_DRAFT_NEEDS = {
    *("name", "description", "external_study_url", "prolific_id_option", "reward"),
    *("total_available_places", "estimated_completion_time", "completion_codes"),
}


def _as_prolific_words_it(_request, error):
    body = {"status": error.status_code, "error_code": 1, "title": "No", "detail": error.detail}
    return JSONResponse({"error": body}, error.status_code)


def _with_fees(cents):
    fees = cents // 3
    return {
        "amount": cents,
        "fees": fees,
        "vat": fees // 5,
        "total_amount": cents + fees + fees // 5,
    }


class StandInProlific:
    """Approvals and payments take effect at once, unless `queue` is a list: then on `work`."""

    def __init__(self):
        listed = {"status": "ACTIVE", "reward": 300, "total_available_places": 2}
        self.studies = {STUDY_ID: listed}
        self.currency = "GBP"
        self.submissions = {}
        self.paid = defaultdict(list)
        self.set_up = {}
        self.approvals = []
        self.asked_to_return = []
        self.queue = None
        self.trouble = None
        """`refuse` a payment; `fail` or `hang` after a payment or a draft; `cents` for amounts
        taken as cents; `gap` for a 404 after the first page; `short` for a list that ends early."""
        self.reports_bonuses = True
        self.busy_replies = 0
        self.frozen = False
        self.waiting = 0
        self.next_page_host = None
        self.app = FastAPI(dependencies=[Depends(self.gate)])
        self.app.add_exception_handler(HTTPException, _as_prolific_words_it)
        for method, path, route in (
            ("GET", "submissions/", self.list_submissions),
            ("GET", "submissions/{id_}/", self.submission),
            ("POST", "submissions/bulk-approve/", self.approve),
            ("POST", "submissions/bonus-payments/", self.set_up_bonuses),
            ("POST", "submissions/{id_}/request-return/", self.request_return),
            ("POST", "bulk-bonus-payments/{bonus_id}/pay/", self.pay),
            ("POST", "studies/", self.create_study),
            ("GET", "studies/{id_}/", self.study),
            ("PATCH", "studies/{id_}/", self.set_places),
            ("POST", "study-cost-calculator/", self.cost),
        ):
            self.app.add_api_route(f"/api/v1/{path}", route, methods=[method])

    def send(self, person, status="AWAITING REVIEW", *, study=STUDY_ID, **more):
        """The parameters of the link with which Prolific sends this person."""
        submission = {"participant_id": person, "status": status, "study": study, **more}
        self.submissions[f"sub-{person}"] = submission
        return {"PROLIFIC_PID": person, "SESSION_ID": f"sub-{person}", "STUDY_ID": study}

    def work(self):
        while self.queue:
            self.queue.pop(0)()

    def _later(self, deed):
        if self.queue is None:
            deed()
        else:
            self.queue.append(deed)

    async def gate(self, authorization: str = Header("")):
        self.waiting += 1
        while self.frozen:
            await asyncio.sleep(0.02)
        self.waiting -= 1
        if authorization != f"Token {TOKEN}":
            raise HTTPException(401)
        if self.busy_replies:
            self.busy_replies -= 1
            raise HTTPException(429)

    def _as_listed(self, id_):
        return {"id": id_} | {k: v for k, v in self.submissions[id_].items() if k != "study"}

    def list_submissions(self, request: Request, study: str, ordering: str, page: int = 1):
        assert ordering == "started_at"
        ids = [id_ for id_, each in self.submissions.items() if each["study"] == study]
        if study not in self.studies or (page > 1 and self.trouble == "gap"):
            raise HTTPException(404)
        following = request.url.include_query_params(page=page + 1)
        following = following.replace(hostname=self.next_page_host or following.hostname)
        last = page * LARGEST_PAGE >= len(ids) or self.trouble == "short"
        return {
            "results": list(map(self._as_listed, ids[(page - 1) * LARGEST_PAGE :][:LARGEST_PAGE])),
            "_links": {"next": {"href": None if last else str(following)}},
            "meta": {"count": len(ids)},
        }

    def submission(self, id_: str):
        if id_ not in self.submissions:
            raise HTTPException(404)
        found = self._as_listed(id_)
        found["parent_study_id"] = self.studies[self.submissions[id_]["study"]].get("parent")
        if self.reports_bonuses:
            found["bonus_payments"] = [
                int(100 * n) for n in self.paid.get(found["participant_id"], ())
            ]
        return found

    def approve(self, body: dict):
        for id_ in body["submission_ids"]:
            self.approvals.append(id_)
            self._later(lambda id_=id_: self.submissions[id_].update(status="APPROVED"))
        return "Approving."

    def request_return(self, id_: str, body: dict):
        self.asked_to_return.append((id_, *body["request_return_reasons"]))

    def set_up_bonuses(self, body: dict):
        lines = [line.split(",") for line in body["csv_bonuses"].splitlines()]
        theirs = {
            id_ for id_, each in self.submissions.items() if each["study"] == body["study_id"]
        }
        if len(lines) > 200 or any(id_ not in theirs or Decimal(n) <= 0 for id_, n in lines):
            raise HTTPException(400)
        bonus_id = f"bonus{len(self.set_up)}"
        self.set_up[bonus_id] = lines
        total = sum(Decimal(amount) for _, amount in lines)
        return {"id": bonus_id} | _with_fees(int(total * (1 if self.trouble == "cents" else 100)))

    async def pay(self, bonus_id: str):
        if self.trouble == "refuse":
            raise HTTPException(400, {"balance": ["Not enough funds"]})
        for id_, amount in self.set_up[bonus_id]:
            person = self.submissions[id_]["participant_id"]
            self._later(
                lambda person=person, amount=amount: self.paid[person].append(Decimal(amount))
            )
        if self.trouble == "hang":
            await asyncio.sleep(5)
        return Response(status_code=502 if self.trouble == "fail" else 202)

    def create_study(self, body: dict):
        if not body.keys() >= _DRAFT_NEEDS:
            raise HTTPException(400)
        id_ = f"draft{len(self.studies)}"
        self.studies[id_] = body | {"status": "UNPUBLISHED"}
        return JSONResponse(
            {"id": id_, "status": "UNPUBLISHED"}, 502 if self.trouble == "fail" else 201
        )

    def study(self, id_: str):
        if id_ not in self.studies:
            raise HTTPException(404)
        currency = {"currency_code": self.currency} if self.currency else {}
        return {"id": id_} | self.studies[id_] | currency

    def set_places(self, id_: str, body: dict):
        if body["total_available_places"] < self.studies[id_]["total_available_places"]:
            raise HTTPException(400)
        self.studies[id_] |= body

    def cost(self, body: dict):
        cents = body["reward"] * body["total_available_places"]
        return {"total_cost": _with_fees(cents)["total_amount"]}

    def configure(self, config):
        settings = {"prolific_token": SecretStr(TOKEN), "prolific_api_url": f"{self.url}/api/v1/"}
        return config.model_copy(update=settings)


class StandInSona:
    def __init__(self):
        self.granted = []
        self.answers_late = False
        self.app = FastAPI()
        self.app.get("/services/SonaAPI.svc/WebstudyCredit")(self.credit)

    async def credit(self, experiment_id: str, credit_token: str, survey_code: str):
        if (experiment_id, credit_token) == ("12", CREDIT_TOKEN):
            self.granted.append(survey_code)
            await asyncio.sleep(5 * self.answers_late)
            inner = "<a:Errors/><a:Result><a:credit_status>G</a:credit_status></a:Result>"
        else:
            inner = "<a:Errors><a:string>Wrong credit token.</a:string></a:Errors><a:Result/>"
        return Response(f'<Reply xmlns="urn:a" xmlns:a="urn:b"><Credit>{inner}</Credit></Reply>')

    def credit_url(self, token=CREDIT_TOKEN):
        query = f"experiment_id=12&credit_token={token}&survey_code=XXXX"
        return f"{self.url}/services/SonaAPI.svc/WebstudyCredit?{query}"


def confirmation(researcher, action, **choices):
    """What the confirmation page's form would send. `choices` are `left_out` and `put_in`."""
    page = researcher.get(f"{HERE}/confirm", params={"action": action, **choices}).text
    digest = re.search(r'name="digest" value="(\w+)"', page)
    return {"digest": digest[1] if digest else "", **choices}


def press(researcher, action, **options):
    return researcher.post(f"{HERE}/{action}", data=confirmation(researcher, action, **options))


@pytest.fixture
def prolific():
    stand_in = StandInProlific()
    with serving(lambda _url: stand_in.app) as stand_in.url:
        yield stand_in
        stand_in.frozen = False


@pytest.fixture
def sona():
    stand_in = StandInSona()
    with serving(lambda _url: stand_in.app) as stand_in.url:
        yield stand_in
