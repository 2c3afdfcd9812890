"""An oTree app whose live method stores one row a trial and acknowledges it."""

from typing import Any

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, models


class C(BaseConstants):
    NAME_IN_URL = "trials"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    pass


class Trial(ExtraModel):
    player = models.Link(Player)
    trial_index = models.IntegerField()
    response_rad = models.FloatField()
    rt_ms = models.FloatField()


def creating_session(subsession: Subsession) -> None:
    # oTree loads a whole group for each message, so groups of one are its quickest.
    subsession.set_group_matrix([[player] for player in subsession.get_players()])


class Play(Page):
    @staticmethod
    def live_method(player: Player, data: dict[str, Any]) -> dict[int, Any]:
        Trial.create(player=player, **data)
        return {player.id_in_group: {"acknowledged": data["trial_index"]}}


page_sequence = [Play]
