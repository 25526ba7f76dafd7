"""An experiment's TOML file, checked."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from coop_envs.core.task import Task, make_task
from coop_envs.engine.positions import typed_options
from coop_envs.guards.checks import Refusal, at, shown, whole
from coop_envs.registration import known_id

from ...console.models import Model, Tidy, checked
from ...studies.sweep.study_file import read_toml

MAX_PARTNERS = 12
MAX_ROUNDS = 50
MAX_QUESTIONS = 50
# These change nothing that is measured, so they may be edited while an experiment runs.
FREE_KEYS = {"completion_code", "completion_url", "decline_url", "max_participants", "idle_minutes"}

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w-]{0,63}$")]
Address = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^https?://\S+$")]


def _each_once(values: list[Any]) -> list[Any]:
    names = [getattr(value, "name", value) for value in values]
    for name in names:
        if names.count(name) > 1:
            raise Refusal(f"{shown(name)} is given twice")
    return values


Lines = Annotated[list[Line], AfterValidator(_each_once)]


class Question(Model):
    """Answered on a `scale`, by one of `choices` or, with neither, in free text."""

    name: Name
    text: Line
    scale: Annotated[Tidy[int], Field(ge=2, le=11)] | None = None
    ends: Annotated[Lines, Field(min_length=2, max_length=2)] | None = None
    choices: Annotated[Lines, Field(min_length=2, max_length=50)] | None = None
    optional: Tidy[bool] = False
    after: Tidy[Literal["each", "all"]] = "each"

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        if self.scale and self.choices:
            raise Refusal("give scale or choices, not both")
        if self.ends and not self.scale:
            raise Refusal("ends names the two ends of a scale, and there is no scale")
        return self

    @property
    def allowed(self) -> list[str] | None:
        """The possible answers; None for free text."""
        return [str(point + 1) for point in range(self.scale)] if self.scale else self.choices


class Texts(Model):
    consent: Text
    instructions: Text = "# How it goes\nFirst comes a practice game, to learn the rules."
    thanks: Text = "# Thank you!"


class Experiment(Model):
    title: Line = "A card game study"
    task: Annotated[Line, AfterValidator(known_id)]
    options: dict[str, Any] = Field(default_factory=dict)
    seat: Tidy[int] = 0
    partners: Annotated[Lines, Field(min_length=1, max_length=MAX_PARTNERS)]
    practice_partner: Line = "scripted"
    rounds: Annotated[Tidy[int], Field(ge=1, le=MAX_ROUNDS)]
    notebook: Tidy[bool] = False
    texts: Texts
    questions: Annotated[
        list[Question], Field(max_length=MAX_QUESTIONS), AfterValidator(_each_once)
    ] = Field(default_factory=list)
    id_parameter: Name = "PROLIFIC_PID"
    completion_code: Line
    completion_url: Address | None = None
    decline_url: Address | None = None
    max_participants: Annotated[Tidy[int], Field(ge=1, le=100_000)] = 2000
    idle_minutes: Annotated[Tidy[int], Field(ge=1, le=10**6)] = 60

    def checked_task(self) -> Task:
        with at("options"):
            task = make_task(self.task, self.options)
            if task.skip_forced:
                raise Refusal("skip_forced would hide steps from the participants")
        whole("seat", self.seat, 0, task.players - 1)
        return task

    def asked_after(self, when: str) -> list[Question]:
        return [question for question in self.questions if question.after == when]


def read_experiment(path: Path) -> Experiment:
    data = read_toml(path)
    with at(path):
        experiment = checked(Experiment, data)
        options = typed_options(make_task(experiment.task, {}), experiment.options)
        experiment = experiment.model_copy(update={"options": options})
        experiment.checked_task()
        for key in ("completion_url", "decline_url"):
            if "{" in (getattr(experiment, key) or "").replace("{id}", ""):
                raise Refusal(f"{key}: only {{id}} is filled in, with the participant's id")
    return experiment
