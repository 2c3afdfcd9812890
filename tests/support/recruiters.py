"""Local stand-ins for Prolific's and SONA's APIs, which behave as their documentation says."""

import asyncio
from collections import defaultdict
from decimal import Decimal

import pytest
from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from pydantic import SecretStr

from tests.support.server import serving

TOKEN = "stand-in-prolific-token"
CREDIT_TOKEN = "stand-in-credit-token"
STUDY_ID = "study77"
PAGE_SIZE = 2


class StandInProlific:
    def __init__(self):
        self.submissions = {}
        self.paid = defaultdict(list)
        self.set_up = {}
        self.pay_trouble = None
        """`refuse`, `fail` (after paying) or `hang` (after paying)."""
        self.reports_bonuses = True
        self.busy_replies = 0
        self.next_page_host = None
        self.app = FastAPI(dependencies=[Depends(self.gate)])
        self.app.get("/api/v1/studies/{study_id}/submissions/")(self.list_submissions)
        self.app.post("/api/v1/submissions/bulk-approve/")(self.approve)
        self.app.post("/api/v1/submissions/bonus-payments/")(self.set_up_bonuses)
        self.app.post("/api/v1/bulk-bonus-payments/{bonus_id}/pay/")(self.pay)

    def send(self, person, status="AWAITING REVIEW"):
        """The parameters of the link with which Prolific sends this person."""
        self.submissions[f"sub-{person}"] = {"participant_id": person, "status": status}
        return {"PROLIFIC_PID": person, "SESSION_ID": f"sub-{person}", "STUDY_ID": STUDY_ID}

    def gate(self, authorization: str = Header("")):
        if authorization != f"Token {TOKEN}":
            raise HTTPException(401)
        if self.busy_replies:
            self.busy_replies -= 1
            raise HTTPException(429)

    def list_submissions(self, request: Request, study_id: str, page: int = 0):
        everyone = [{"id": id_} | submission for id_, submission in self.submissions.items()]
        results = everyone[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]
        if study_id != STUDY_ID or (page and not results):
            raise HTTPException(404)
        for result in results if self.reports_bonuses else ():
            result["bonus_payments"] = [
                int(100 * n) for n in self.paid.get(result["participant_id"], ())
            ]
        following = request.url.include_query_params(page=page + 1)
        following = following.replace(hostname=self.next_page_host or following.hostname)
        return {"results": results, "_links": {"next": {"href": str(following)}}}

    def approve(self, body: dict):
        for id_ in body["submission_ids"]:
            assert self.submissions[id_]["status"] == "AWAITING REVIEW"
            self.submissions[id_]["status"] = "APPROVED"
        return "Approving."

    def set_up_bonuses(self, body: dict):
        lines = [line.split(",") for line in body["csv_bonuses"].splitlines()]
        if len(lines) > 200 or any(
            id_ not in self.submissions or Decimal(n) <= 0 for id_, n in lines
        ):
            raise HTTPException(400)
        bonus_id = f"bonus{len(self.set_up)}"
        self.set_up[bonus_id] = lines
        return {"id": bonus_id}

    async def pay(self, bonus_id: str):
        if self.pay_trouble == "refuse":
            raise HTTPException(400, "Not enough funds.")
        for id_, amount in self.set_up[bonus_id]:
            self.paid[self.submissions[id_]["participant_id"]].append(Decimal(amount))
        if self.pay_trouble == "hang":
            await asyncio.sleep(5)
        return Response(status_code=502 if self.pay_trouble == "fail" else 202)

    def configure(self, config):
        settings = {"prolific_token": SecretStr(TOKEN), "prolific_api_url": f"{self.url}/api/v1/"}
        return config.model_copy(update=settings)


class StandInSona:
    def __init__(self):
        self.granted = []
        self.app = FastAPI()
        self.app.get("/services/SonaAPI.svc/WebstudyCredit")(self.credit)

    def credit(self, experiment_id: str, credit_token: str, survey_code: str):
        if (experiment_id, credit_token) == ("12", CREDIT_TOKEN):
            self.granted.append(survey_code)
            inner = "<a:Errors/><a:Result><a:credit_status>G</a:credit_status></a:Result>"
        else:
            inner = "<a:Errors><a:string>Wrong credit token.</a:string></a:Errors><a:Result/>"
        return Response(f'<Reply xmlns="urn:a" xmlns:a="urn:b"><Credit>{inner}</Credit></Reply>')

    def credit_url(self, token=CREDIT_TOKEN):
        query = f"experiment_id=12&credit_token={token}&survey_code=XXXX"
        return f"{self.url}/services/SonaAPI.svc/WebstudyCredit?{query}"


@pytest.fixture
def prolific():
    stand_in = StandInProlific()
    with serving(lambda _url: stand_in.app) as stand_in.url:
        yield stand_in


@pytest.fixture
def sona():
    stand_in = StandInSona()
    with serving(lambda _url: stand_in.app) as stand_in.url:
        yield stand_in
