"""A small open model sits the exam. Usage: python examples/transformers_exam.py [POSITIONS]

Needs `pip install transformers torch`, which coop-envs does not depend on. The first run downloads
the model, about 270 MB. As a spec for any command, it is `examples.transformers_exam:small_model`.
"""

import re
import sys
from typing import Any

from transformers import pipeline

import coop_agents

ID, MODEL = "FrostyParadeExpert-v0", "HuggingFaceTB/SmolLM2-135M-Instruct"


def small_model(env: Any, model: str = MODEL) -> Any:
    generate = pipeline("text-generation", model, dtype="float32")
    tokenizer: Any = generate.tokenizer

    def ask(prompt: str) -> str:
        """A model this small seldom names an action unaided, so it may write only a listed one."""
        names = re.findall(r"^\d+: (.*)", prompt, re.MULTILINE)
        replies = [[*tokenizer.encode(name), tokenizer.eos_token_id] for name in names]
        chat = [{"role": "user", "content": prompt}]
        start = len(tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"])

        def allowed(_: int, tokens: Any) -> list[int]:
            written = tokens[start:].tolist()
            return [reply[len(written)] for reply in replies if reply[: len(written)] == written]

        found = generate(chat, max_new_tokens=24, do_sample=False, prefix_allowed_tokens_fn=allowed)
        return found[0]["generated_text"][-1]["content"]

    agent = coop_agents.from_text(ask, env)
    agent.name = model
    return agent


def main(positions: int = 20) -> None:
    agent = small_model(ID)
    for result in coop_agents.exam(ID, [agent, "random", "scripted"], positions)["results"]:
        low, high = result["regret_ci95"]
        print(f"{result['team']}: regret {result['regret']:.3f} [{low:.3f}, {high:.3f}]")
    print(", ".join(f"{count} {name}" for name, count in agent.counts.items()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
