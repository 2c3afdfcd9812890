"""Which twins each participant gets. This loads no network engine."""

from yoked.tasks.records import TwinSpec

LIVE = TwinSpec(
    name="live",
    pace="trial",
    description="Goes once through exactly what the participant has seen. Not in the paper.",
)

FITTED = TwinSpec(
    name="fitted",
    pace="phase",
    fitted=True,
    description="The network that best explains the participant's answers in A and B. "
    "Not in the paper.",
)

_REGIMES = {
    "rich": "Starts from small weights and repeats each phase many times.",
    "lazy": "Starts from large weights and repeats each phase many times.",
}
_PROTOCOLS = {
    "as_seen": "Learns from the feedback that the participant saw.",
    "published": "Learns from the true locations, as the paper's networks did.",
}

TWINS = (
    LIVE,
    *(
        TwinSpec(
            name=name,
            protocol=protocol,
            pace="phase",
            from_paper=True,
            description=f"{regime} {teaching}",
        )
        for protocol, teaching in _PROTOCOLS.items()
        for name, regime in _REGIMES.items()
    ),
    FITTED,
)
