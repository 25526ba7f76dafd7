"""A reply is read as models write it, and a doubtful one is never guessed at."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playing import IDS, dealt

from coop_envs.apis.replies import MAX_REPLY, InvalidReply, read_reply

NAMES = [
    "discard",
    "move kid 3 forward",
    "move kid 3 forward with a wild",
    "move kid 4 back",
    "answer with kid 2",
    "say 1",
    "pass",
    "collect pink",
    "collect pink with 1 rainbow",
    "wand pink",
    "move kid 6 back",
]
LEGAL = range(len(NAMES) - 1)

WORDINGS = [
    "{}",
    "  {}.\r\n",
    '"{}"',
    "'{}'.",
    "“{}”",
    "**{}**",
    "*{}*!",
    "`{}`",
    "```\n{}\n```",
    "```text\n{}\n```",
    "```{}```",
    "- {}",
    "Action: {}",
    "Action: {}<|im_end|>",
    '```json\n{{"Move": "{}", "or": "pass"}}\n```',
    "__Decision__ = {}",
    "Let me think. Action: {}",
    "Action: pass. No, my final answer: {}",
    "[THINK]Action: discard[/THINK]Action: {}",
    "Action: discard</think>{}",
    "<thinking>Action: discard<think></think>Action: pass</thinking>\n<action>{}</action>",
    "<|channel|>analysis<|message|>Action: pass<|end|><|channel|>final<|message|>{}",
    "<answer>\nAction: {}\n</answer>",
    "**Action:** {}.",
    "### Final answer:\n\n**{}**",
    "Action: pass\nWait, that wastes a turn.\nAction: {}",
    '{{"thought": "I will pass later.", "action": "{}", "next": "pass"}}',
    '{{"action": "{}", "rejected": "Action: pass"}}',
    "```thinking\nAction: pass\n```\n{}<end_of_turn>",
    "<answer>{}</answer>",
    "So we have $\\boxed{{\\text{{{}}}}}$",
    "<think>Action: discard. No, pass.</think>\n{}",
]
PROSE = [
    "I will {}.",
    "I'll {}. Next turn I will pass.",
    "Kid 3 is too far back.\n\n{}",
    "{}\n\nThat would be a mistake.",
    "The best is **{}**.",
    "Previous action: {}",
    "{}?",
    "~~{}~~",
    "не {}",
    "Action: not {}",
    "Action: {}? I do not know.",
    "Action: {} would be bad",
    "<think>Action: {}",
    "[THINK]Action: {}[/THINK]",
    '<think effort="high">Action: {}',
    "< thinking >Action: {}< /thinking >",
    "```thinking\nAction: {}\n```",
    "<mm:think>Action: {}",
    "<thought_process>Action: {}</thought_process>",
    "<inner_monologue>Action: {}</inner_monologue>",
    "<reasoning>\n<answer>{}</answer>\n</reasoning>\nI do not know.",
    "Action: {}\nAction: fly away",
    "Action: {}\nNo, I would rather keep my cards.",
    "<think><think></think>Action: {}",
    "<|channel|>analysis<|message|>Action: {}",
    'So {{"action": "{}", "rejected": "Action: pass"}}, I think.',
    "Action: I will {}, as it wastes nothing.",
    "Action: {} (the best that I have)",
    "Action: {} because it helps<|im_end|>",
    "Action: {}\nAlternative action: discard",
    "Action: {}\n<think>Or Action: discard",
    "```json\n{{\n'move': '{}',\n'or': 'pass'\n}}\n```",
    "Action: {}\nReason: it beats a discard, or a pass.",
]


@pytest.mark.parametrize("wording", WORDINGS)
def test_a_reply_is_read_as_models_write_it(wording):
    for action in (1, 2, 3, 4, 5, 7, 8):
        for name in (NAMES[action], NAMES[action].upper(), action, f"{action}: {NAMES[action]}"):
            assert read_reply(wording.format(name), NAMES, LEGAL) == action


@pytest.mark.parametrize("wording", PROSE)
def test_prose_thoughts_and_remarks_choose_nothing(wording):
    for name in (*NAMES, 3):
        with pytest.raises(InvalidReply, match=r"names no action|inside a thinking"):
            read_reply(wording.format(name), NAMES, LEGAL)


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Action: 3. move kid 4 back", 3),
        ("Action: 3 (move kid 4 back)", 3),
        ("Action: move kid 3 forward (with a wild)", 2),
        ("Action: move kid 3 forward\nwith a wild", 2),
    ],
)
def test_an_action_is_read_as_the_list_words_it(reply, action):
    assert read_reply(reply, NAMES, LEGAL) == action


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "names no action"),
        ("Hello!", "names no action"),
        (None, "empty"),
        ("11", "names no action"),
        ("-1", "names no action"),
        ("Action: word 3", "names no action"),
        ("say 12", "names no action"),
        ("discard\npass", "names no action"),
        ("3\n4", "names no action"),
        ("Action: 3 or 4", "names no action"),
        ("Action: move kid 3 forward using my wild card", "names no action"),
        ("Action: discard, pass", "names no action"),
        ("Action: 3, or 4", "names no action"),
        ("Action: 3.5", "names no action"),
        ("Answer:\n1. Look at the parade.\n2. Think.", "names no action"),
        ("Action: 4: move kid 4 back", "names no action"),
        ("Action: discard. No, wait: pass.", "names no action"),
        ("Action: discard\nNo, wait.\npass", "names no action"),
        ("Action:\n- discard\n- pass\nI do not know.", "names no action"),
        ("Action: collect pink (using rainbows)", "names no action"),
        ("Option 3.", "names no action"),
        ("Action: move kid 4 back (3)", "names no action"),
        ("Move kid3 forward with wild", "names no action"),
        ("Action: say word 1. It means the front.", "names no action"),
        ("Action: discard my hand", "names no action"),
        ("Action: pass the turn", "names no action"),
        ("Action: use a wand on pink", "names no action"),
        ('{"action": "pass", "move": "discard"}', "names no action"),
        ("<think>Action: pass", "stops inside a thinking block"),
        ("move kid 6 back", '"move kid 6 back" is not legal now'),
        ("10", "not legal now"),
        pytest.param(" " * MAX_REPLY + "pass", "longer than 200,000", id="too long"),
    ],
)
def test_a_doubtful_reply_is_told_why(reply, reason):
    with pytest.raises(InvalidReply, match=reason):
        read_reply(reply, NAMES, LEGAL)


@pytest.mark.parametrize(
    "filler",
    [
        "hm ",
        "*",
        "`",
        '"',
        "\n",
        " ",
        "1",
        "pass ",
        "Action: ",
        "my ",
        '"a":"',
        "<think a=",
        '{"a":',
    ],
)
def test_a_reply_of_the_largest_size_is_read(filler):
    reply = (filler * MAX_REPLY)[: MAX_REPLY - 13] + "\nAction: pass"
    assert read_reply(reply, NAMES, LEGAL) == 6


@pytest.mark.parametrize("env_id", IDS)
def test_every_actions_name_means_that_action(env_id):
    env = dealt(env_id, players=3)
    names = [env.action_name(action) for action in range(env.action_space.n)]
    for action, name in enumerate(names):
        for reply in (name, f"Action: {action}: {name}", f"<answer>{action}</answer>"):
            assert read_reply(reply, names, range(len(names))) == action


@given(st.lists(st.sampled_from([*NAMES, *WORDINGS, "or", "\n"]) | st.text(max_size=4)))
def test_any_text_gives_a_legal_action_or_a_reason(pieces):
    try:
        assert read_reply(" ".join(pieces), NAMES, LEGAL) in LEGAL
    except InvalidReply as reason:
        assert str(reason).isascii()
