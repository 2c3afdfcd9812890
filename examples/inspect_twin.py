"""Load an export, print its tests on people, and look inside one participant's rich twin.

yoked export plants-pilot --out export
python examples/inspect_twin.py export
"""

import sys

import torch

from yoked import api

dataset = api.load(*sys.argv[1:])
analysis = api.analyse(dataset)
print(analysis.tables["tests"].filter(learner="human").select("name", "statistic", "df", "p"))

participant = analysis.tables["participants"].filter("included")["participant"][0]
twin = api.twin_module(dataset, participant, "rich")
print(twin)

with torch.no_grad():
    # One row for each plant: cosine and sine of its summer place, then of its winter place.
    places = twin(torch.eye(12))
summer_deg = torch.atan2(places[:, 1], places[:, 0]).rad2deg() % 360
print(f"Where {participant}'s twin puts each plant in summer:", summer_deg.round().tolist())
