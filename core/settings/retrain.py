"""`[retrain]`: the trainer service."""

from datetime import time

from pydantic import Field

from .section import Section


class RetrainSettings(Section):
    at: time = Field(time(2), description="The time of a run, in UTC unless it names an offset.")
    every_hours: float = Field(24, ge=0.001, le=8760, description="The time between runs, counted from `at`.")
    threads: int = Field(1, ge=1, description="The cores that a run may use, at the lowest priority.")
    least_labels: int = Field(
        20, ge=10, description="With fewer corrections than this kept aside, no candidate is judged."
    )
    margin: float = Field(
        0.05, gt=0, le=0.5, description="The most recall that a candidate may risk losing in any language."
    )
    pseudo_labels: bool = Field(
        False, description="Let urgency learn from uncorrected posts too. In the benchmark they add nothing."
    )
    most_posts: int = Field(
        50_000, ge=0, description="The most distinct posts that a run holds, newest first. It bounds memory."
    )
    own_bundle: bool = Field(
        False, description="Retrain the bundle that `model.bundle` names, and serve what is promoted from it."
    )
