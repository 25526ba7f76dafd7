"""`coop list` and `coop rules`"""

import inspect
import json
from typing import Annotated, Any

from typer import Argument, Option

from ..console.output import print_json, say
from ..console.tables import Table, print_table
from .arguments import EnvId, Json, Settings, parse_settings


def listing(
    env_id: Annotated[
        str | None,
        Argument(metavar="[ID]", help="Explain this id's options and hyperparameters."),
    ] = None,
    algo: Annotated[
        str | None, Option(metavar="NAME", help="The learner to explain; the id's own by default.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the ids and the agents, or explain an id's options and hyperparameters."""
    if env_id is None and algo is None:
        _list_all(as_json)
    else:
        _explain(env_id, algo, as_json)


def _explain(env_id: str | None, algo: str | None, as_json: bool) -> None:
    import gymnasium

    from coop_envs.apis.env import CardGameEnv
    from coop_envs.core.task import make_task
    from coop_envs.guards.checks import Refusal, one_of
    from coop_envs.registration import known_id

    from ..learners.registry import LEARNERS, todays_defaults

    if env_id is None:
        raise Refusal("--algo needs an id, since the defaults differ by id")
    env_id = known_id(env_id)
    learner = None if algo is None else one_of("--algo", algo.casefold(), LEARNERS)
    defaults, options = todays_defaults(env_id, learner), make_task(env_id, {}).options
    hyperparameters = {
        name: {
            "default": defaults["hyperparameters"].get(name, field.default),
            "meaning": " ".join((field.description or "").split()),
        }
        for name, field in LEARNERS[defaults["algo"]].model_fields.items()
    }
    if as_json:
        print_json(
            {"options": options, "algo": defaults["algo"], "hyperparameters": hyperparameters}
        )
        return
    env = gymnasium.envs.registration.load_env_creator(str(gymnasium.spec(env_id).entry_point))
    for described in (env, CardGameEnv):
        for line in (*inspect.cleandoc(described.__doc__ or "").splitlines(), ""):
            say(line)
    say(f"{env_id} has {_as_typed(options)}\n")
    say(f"{defaults['algo']} trains two players with {_as_typed(defaults['options'])}, and:")
    rows = [(name, json.dumps(h["default"]), h["meaning"]) for name, h in hyperparameters.items()]
    print_table(Table("", ("--hp", "default", "meaning"), rows))


def _list_all(as_json: bool) -> None:
    import gymnasium

    from coop_envs.core.game import import_game
    from coop_envs.core.task import COMMON_OPTIONS, option_defaults
    from coop_envs.registration import GAME_MODULES

    from ..catalogue import SETTINGS
    from ..policies.registry import AGENTS
    from ..policies.spec import Kind

    games = {env_id: import_game(module) for env_id, module in GAME_MODULES.items()}
    ids = {i: {"game": game.name, "presets": gymnasium.spec(i).kwargs} for i, game in games.items()}
    options = {game.name: option_defaults(game) | COMMON_OPTIONS for game in games.values()}
    if as_json:
        agents = {
            name: {"summary": agent.summary, "settings": agent.settings}
            for name, agent in AGENTS.items()
        }
        print_json({"ids": ids, "options": options, "agents": agents})
        return
    presets = [(env_id, _as_typed(about["presets"])) for env_id, about in ids.items()]
    print_table(Table("", ("id", "presets"), presets))
    defaults = [(game, _as_typed(own)) for game, own in options.items()]
    print_table(Table("", ("game", "options (--set)"), defaults))
    rows = [(name, about.summary, " ".join(about.settings)) for name, about in AGENTS.items()]
    rows.append(("RUN_FOLDER", "a policy from `coop train`", " ".join(SETTINGS[Kind.RUN])))
    rows.append(("model.onnx", "a network from any framework", " ".join(SETTINGS[Kind.ONNX])))
    rows.append(("sb3:model.zip", "a Stable-Baselines3 model", " ".join(SETTINGS[Kind.SB3])))
    rows.append(("package.module:policy", "a policy of your own", ""))
    print_table(Table("", ("agent", "plays", "settings (@name=value)"), rows))


def _as_typed(options: Any) -> str:
    return " ".join(f"{name}={json.dumps(options[name])}" for name in options).replace('"', "")


def rules(env_id: EnvId, settings: Settings = None) -> None:
    """Print a task's rules, in the words that language models are given."""
    from coop_envs.apis.prompts import rules_text
    from coop_envs.core.task import make_task

    say(rules_text(make_task(env_id, parse_settings(settings))))
