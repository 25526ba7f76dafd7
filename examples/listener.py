"""A network that learns a stranger's code in Follow the Leader. It ships as `listener`.

    cd examples
    coop train FrostyParadeLeader-v0 --algo listener:learn --steps 12M --match 5 --out runs/a \\
        --partners generated generated@family=kid generated@track=contextual \\
        generated@track=switching team@n=all@words=shuffled --validation-games 100
    coop benchmark runs/a --practice

Three networks learn by gradient descent. `Code` predicts what the partner does on each word, from
what it has done so far. `Belief` says which tile the leader sees. `Actor` chooses by both. Built in
are that words are interchangeable, what a step does to the parade, and the cards that a tile needs.
The true tile is a target for `Belief` and an input of the critic. The policy never gets it.
"""

import itertools
from collections import deque
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

DEFAULTS = {"n_envs": 1000, "n_steps": 8, "learning_rate": 0.02, "entropy": 0.08, "gamma": 0.97}
DEFAULTS |= {"gae_lambda": 0.7, "generated_share": 0.6, "code_lr": 0.02, "code_epochs": 4}
DEFAULTS |= {"bfloat16": torch.cpu._is_avx512_bf16_supported()}  # `Code` learns a third quicker
LESSONS = 12  # times in a run that `Code` learns, from the latest matches

ENV: Any = gym.make("coop_envs:FrostyParadeLeader-v0").unwrapped
KIDS, WORDS, SAY, FEATURES, ACTIONS = 6, 6, 73, 209, 81
WIDTH, SLOT, SUMMARY = 48, 96, 16  # the numbers for a place, for a word, and for the whole partner
RESPONSES, HEADS = 64, 2  # those of a match that `Code` learns from; `Belief`'s models of a leader
FADING = torch.tensor([1.0, 0.9]).repeat_interleave(SLOT // 2)  # so that it can notice a new code
NEVER = -20.0  # a logit
PLACES = torch.arange(KIDS)

# A seat's *options* are, for each place, to trade it with the next, and to invite or answer with
# it; each with an own card or a wild. The last place has no next, so the discard stands there.
OPTIONS, DISCARD = 4 * KIDS, 5
OPTION = torch.full((ACTIONS + 1,), DISCARD)  # by action; the last entry is for -1
PLACE, OTHER = torch.zeros(2, ACTIONS + 1, dtype=torch.long)
for wild, place in itertools.product(range(2), range(KIDS)):
    for action, other in ((place, max(place - 1, 0)), (6 + place, min(place + 1, 5))):
        OPTION[12 * wild + action] = 6 * wild + min(place, other)
        PLACE[12 * wild + action], OTHER[12 * wild + action] = place, other
    for action in (24 + 6 * wild + place, 60 + 6 * wild + place):
        OPTION[action], PLACE[action], OTHER[action] = 12 + 6 * wild + place, place, place

# A tile is known by where it sends the kid at each place. Tile 0 is the parade's own order.
TILES, PAIRS = torch.tensor(list(itertools.permutations(range(KIDS)))), torch.combinations(PLACES)
SWAP, PAIR = PLACES.repeat(KIDS, KIDS, 1), torch.zeros(KIDS, KIDS, len(PAIRS))  # by two places
for number, pair in enumerate(PAIRS):
    SWAP[pair[:, None], pair.flip(0)[:, None], pair] = pair.flip(0)
    PAIR[pair, pair.flip(0), number] = 1


def tile_number(goes_to: Tensor) -> Tensor:
    digits = KIDS ** PLACES.flip(0)
    return torch.searchsorted(TILES @ digits, goes_to @ digits)


def tile_features(goes_to: Tensor, gains: Tensor, needed: Tensor) -> Tensor:
    """From what a leader sees: where the kids go, and what each trade saves or completes."""
    return torch.cat([goes_to, gains >= 1, gains >= 0.5, gains >= 0, gains == 2 * needed], 1)


AFTER = tile_number(TILES[:, SWAP]).permute(1, 2, 0).contiguous()  # each tile after a trade
traded, needed = AFTER[*PAIRS.T].T, 99 * torch.arange(len(TILES))[:, None].clamp(max=1)
for _ in PAIRS:  # the fewest cards that complete each tile; neighbours trade for one, others two
    needed = needed.minimum((needed[traded, 0] + PAIRS.diff().T.clamp(max=2)).amin(1, keepdim=True))
saved = (needed - needed[traded, 0]) / 2
TILE = tile_features(one_hot(TILES).flatten(1).float(), saved, needed / 4)  # a row for each
TILE_PARTS = ("goes_to", "gains", "cards_needed")


def mlp(*sizes: int) -> nn.Module:
    layers = [(nn.Linear(*pair), nn.ReLU()) for pair in itertools.pairwise(sizes)]
    return nn.Sequential(*itertools.chain(*layers))[:-1]


def part(observations: Tensor, name: str) -> Tensor:
    return observations[..., ENV.observation_parts[name]]


def marks(numbers: Tensor, size: int) -> Tensor:
    """One-hot, or all zeros for a number that is out of range."""
    return (numbers[:, None] == torch.arange(size)).float()


class Situation:
    """What both seats see, from the side of the one that is to play a card."""

    def __init__(self, observations: Tensor) -> None:
        def sides(name: str, size: int) -> Tensor:
            both = part(observations, name)[:, : 2 * size].unflatten(1, (2, size))
            return both.where(part(observations, "actor")[:, :1, None] == 0, both.flip(1))

        self.hands, self.recent = sides("hands", KIDS + 1), sides("recent_kids", 2 * KIDS)
        self.invited = part(observations, "invited")
        self.holds, wild = self.hands[:, 0].clamp(max=1).split(KIDS, 1)
        turn, free = 1 - self.invited.sum(1, keepdim=True), 1 - self.invited
        own = turn * self.holds[:, 1:].maximum(self.holds[:, :-1])
        moves = own, turn, turn * wild.expand(-1, 5), 0 * turn
        self.legal = torch.cat([*moves, free * self.holds, free * wild], 1)
        cards_left = part(observations, "cards_left") - 1
        self.whole = torch.cat([self.hands.flatten(1), self.invited, turn, cards_left], 1)

    def places(self, kids: Tensor) -> Tensor:
        """Some features of the kid at each place, and of the one behind it."""
        ahead = self.holds.cumsum(1) - self.holds
        behind = self.holds.sum(1, keepdim=True) - ahead - self.holds
        ranks = (torch.stack([ahead, behind], 2)[..., None] == PLACES[:3]).flatten(2)
        seen = torch.cat([self.hands[..., :KIDS], self.recent.view(-1, 4, KIDS)], 1).mT
        own = torch.cat([seen, ranks, 2 * (kids[..., None] == PLACES)], 2)
        return torch.cat([own, own.roll(-1, 1), self.invited[:, (PLACES[:, None] + PLACES) % 6]], 2)

    def trades(self) -> Tensor:
        """For each option, the trades that it can lead to. An invitation takes one more card."""
        answers = self.hands[:, 1, :KIDS].clamp(max=1).maximum(self.hands[:, 1, KIDS:].sign() / 2)
        others = self.invited + self.legal[:, DISCARD, None] * answers / 3
        kids = (others @ PAIR.flatten(1)).view(-1, KIDS, len(PAIRS))
        moves = PAIR[PLACES, (PLACES + 1).clamp(max=5)].expand_as(kids)
        return torch.cat([moves, moves, kids, kids], 1)


class Code(nn.Module):
    """Each word has a slot that sums up what followed it. All slots share their weights."""

    def __init__(self) -> None:
        super().__init__()
        self.place, self.whole = nn.Linear(42, 96), nn.Linear(22, 96)
        self.numbers, self.features = nn.Parameter(torch.randn(KIDS, 96) / 3), nn.Linear(96, WIDTH)
        self.evidence = mlp(3 * WIDTH + OPTIONS + 22, 128, SLOT)
        self.word, self.all_words = nn.Linear(SLOT + 1, 128), mlp(128, 128, 128)
        self.meaning = mlp(128, 128, 4 * WIDTH)

    def places(self, now: Situation, kids: Tensor) -> Tensor:
        hidden = self.place(now.places(kids)) + (self.whole(now.whole)[:, None] + self.numbers)
        return self.features(hidden.relu_())

    def observed(self, now: Situation, places: Tensor, chosen: Tensor) -> Tensor:
        """What a choice says of the word before it, given what else could have been chosen."""
        picked = marks(chosen, OPTIONS)
        weights = torch.cat([picked.view(-1, 2, 2, KIDS).sum(2), now.holds[:, None] / 2], 1)
        return self.evidence(torch.cat([(weights @ places).flatten(1), picked, now.whole], 1))

    def read(self, slots: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's meaning, and a summary of the partner."""
        counts = counts[..., None] + 1
        words = self.word(torch.cat([slots / counts.sqrt(), counts.log() - 1], -1))
        together = self.all_words(words.relu().mean(-2, keepdim=True))
        return self.meaning((words + together).relu()), together[..., 0, :SUMMARY].tanh()

    def predict(self, now: Situation, places: Tensor, meanings: Tensor) -> Tensor:
        """For each meaning, the logits of the options."""
        logits = meanings.unflatten(1, (-1, WIDTH)) @ places.mT
        return logits.unflatten(1, (-1, 4)).flatten(2) + NEVER * (1 - now.legal[:, None])

    def after(self, slots: Tensor, evidence: Tensor, word: Tensor) -> Tensor:
        return slots * FADING + word[..., None] * evidence[:, None]

    def slots_at(self, evidence: Tensor, words: Tensor, ages: Tensor) -> Tensor:
        """The slots at some points of a match. Sums need no unrolling: one product gives all."""
        weights = ((ages >= 0) * FADING[[0, -1], None, None] ** ages.clamp(min=0))[:, None, :, None]
        halves = torch.stack(evidence.chunk(2, 2))
        sums = (weights * words.mT[:, None]).flatten(2, 3) @ halves
        return torch.cat(sums.unbind(), 2).unflatten(1, (-1, WORDS))

    def loss(self, matches: Tensor) -> Tensor:
        """The slots are read at every eighth response, and predict the next eight."""
        observations, kids, chosen = (matches.flatten(0, 1) / 16).split([FEATURES, KIDS, 1], 1)
        now, words = Situation(observations), part(matches, "word")[..., :WORDS] / 16
        places, chosen = self.places(now, kids), (16 * chosen[:, 0]).long()
        evidence = self.observed(now, places, chosen).unflatten(0, (-1, RESPONSES))
        cuts = (torch.arange(0, RESPONSES + 1, 8) - torch.randint(8, ())).clamp(min=0)
        ages = cuts[:, None] - 1 - torch.arange(RESPONSES)  # below 0 if it is still to come
        meanings, _ = self.read(self.slots_at(evidence, words, ages), (ages >= 0).float() @ words)
        latest = one_hot((ages < 0).sum(0) - 1, len(cuts))
        meant = (latest[..., None] * words[:, :, None]).flatten(2) @ meanings.flatten(1, 2)
        logits = self.predict(now, places, meant.flatten(0, 1))[:, 0]
        return cross_entropy(logits, chosen.where(words.flatten(0, 1).any(1), -1), ignore_index=-1)


class Belief(nn.Module):
    """Adds what a leader's step or word says of each tile to the tiles' logits.

    Each head is a softmax over the trades that the leader could have brought about.
    """

    def __init__(self) -> None:
        super().__init__()
        self.sizes = [HEADS * OPTIONS, HEADS * 2, HEADS, TILE.shape[1]]
        self.reader = mlp(2 * OPTIONS + 2 * len(PAIRS) + 22 + SUMMARY + 1, 128, sum(self.sizes))
        self.appeal = nn.Parameter(torch.tensor([1.0, 1, 1, 0.5]) * torch.tensor([[1.5], [4]]))

    def forward(self, tiles: Tensor, last: Tensor, options: Tensor, summary: Tensor) -> Tensor:
        """`options` has what the leader chose or asked for, and then all that it could have."""
        now = Situation(last)
        trades = now.trades()
        given = [options.flatten(1), (options @ trades).flatten(1), now.whole, summary]
        outputs = self.reader(torch.cat([*given, part(last, "speaking")], 1))
        likings, doubts, trust, weights = outputs.split(self.sizes, 1)
        liked = (options[:, None] * (2 * likings).view(-1, HEADS, 1, OPTIONS).exp()).flatten(1, 2)
        liked = torch.cat([liked @ trades, doubts.exp()[..., None]], 2).unflatten(1, (HEADS, 2))
        odds = (self.appeal @ TILE[:, 36:].view(-1, 4, len(PAIRS))).exp().permute(1, 2, 0)
        odds = torch.cat([odds, torch.ones_like(odds[:, :1])], 1)
        logits = tiles + (weights / 4) @ TILE.T
        for head in range(HEADS):
            wanted, offered = (liked[:, head, side] @ odds[head] for side in range(2))
            logits = logits.addcmul(trust[:, head, None] + 0.3, (wanted / offered).log())
        return logits.log_softmax(1)


class Actor(nn.Module):
    """A word is worth what the options that it is expected to bring are worth.

    Its layers give each action a bias and each option a worth. They also say how much to count what
    a trade saves, how much to obey the word that was heard, and how much to try unsure words.
    """

    def __init__(self) -> None:
        super().__init__()
        inputs = 149 + TILE.shape[1] + 5 * OPTIONS + SUMMARY + 1
        self.layers = mlp(inputs, 160, 96, SAY + OPTIONS + 7)

    def forward(self, observations: Tensor, memory: dict[str, Tensor]) -> Tensor:
        seen = tile_features(*(part(observations, name) for name in TILE_PARTS))
        tile = seen.where(part(observations, "leader")[:, :1] == 1, memory["tile"])
        saves = tile[:, 36:].view(-1, 4, len(PAIRS)) @ Situation(observations).trades().mT
        probs, counts = memory["probs"].view(-1, WORDS, OPTIONS), memory["counts"]
        asked = (memory["said"][:, None] @ probs)[:, 0]
        known = [asked, memory["summary"], counts.sum(1, keepdim=True).log1p() / 2]
        public = observations[:, 52:201]  # all but the tile and the word
        outputs = self.layers(torch.cat([public, tile, saves.flatten(1), *known], 1))
        by_action, worths, gates, obeys, explores = outputs.split([SAY, OPTIONS, 4, 1, 2], 1)
        worths = worths + ((1 + gates[..., None]) * saves).sum(1)
        doubts = torch.stack([1 - probs.square().sum(2), (counts + 1).rsqrt()], 2)
        words = 2 * (probs @ worths[..., None]) + doubts @ explores[..., None]
        steps = (worths + obeys * (asked + 0.02).log())[:, OPTION[:SAY]] + by_action
        return torch.cat([steps, words[..., 0], NEVER + 0 * steps[:, :2]], 1)


MEMORY = {"last": FEATURES, "kids": KIDS, "said": WORDS, "probs": WORDS * OPTIONS, "counts": WORDS}
MEMORY |= {"slots": WORDS * SLOT, "meanings": WORDS * 4 * WIDTH, "summary": SUMMARY}
MEMORY |= {
    "belief": len(TILES),
    "tile": TILE.shape[1],
}  # the tiles' logits, and their mean features
Get = Callable[[str], Tensor]  # gives a part of the memory or of the step, in the rows at hand


class Listener(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.code, self.belief, self.actor = Code(), Belief(), Actor()

    def forward(self, observations: Tensor, previous_actions: Tensor, memories: Tensor) -> Any:
        memory = dict(zip(MEMORY, memories.split(list(MEMORY.values()), 1), strict=True))
        self.see(observations, previous_actions, memory)
        return self.actor(observations, memory), torch.cat(list(memory.values()), 1)

    def see(self, now: Tensor, previous: Tensor, memory: dict[str, Tensor]) -> Any:
        """Take in a step. Returns the rows in which it told of the tile, and their new beliefs."""
        last, is_word, is_first = memory["last"], previous >= SAY, previous < 0
        led, is_answer = part(last, "leader")[:, 0] == 1, (previous >= 60) & (previous < 72)
        place, other = PLACE[previous], part(last, "invited").argmax(1)
        other = other.where(is_answer, OTHER[previous])
        is_new = is_first | (part(now, "tiles_to_go") != part(last, "tiles_to_go"))[:, 0]
        step = {"now": now, "previous": previous, "place": place, "other": other, "new": is_new}

        def update(rows: Tensor, rule: Callable[[Get], dict[str, Tensor]]) -> dict[str, Tensor]:
            """Training works on only these rows of the memory. ONNX needs fixed shapes."""
            known = memory | step
            if not self.training:
                for key, values in (found := rule(known.__getitem__)).items():
                    memory[key] = values.flatten(1).where(rows[:, None], memory[key])
                return found
            index = rows.nonzero()[:, 0]
            for key, values in (found := rule(lambda x: known[x].index_select(0, index))).items():
                memory[key].index_copy_(0, index, values.detach().flatten(1))
            return found

        tells = ~led & ~is_first & (is_word | (part(last, "actor")[:, 0] == 1))
        beliefs = update(tells, self.weigh_tiles)["belief"]
        with torch.no_grad():
            update(is_first | responded(last, previous), self.note_response)
            # No observation shows which kid is where, but a game begins with them in order.
            kids = memory["kids"].gather(1, SWAP[place, other])
            memory["kids"] = kids.where(~is_first[:, None], PLACES)
            update(is_new | (~led & (place != other)), self.follow_trade)
            update(part(now, "speaking")[:, 0] == 1, self.predict)
            update(is_word & ~led, lambda get: {"tile": get("belief").exp() @ TILE})
        memory["said"], memory["last"] = marks(previous - SAY, WORDS), now
        return tells, beliefs

    def weigh_tiles(self, get: Get) -> dict[str, Tensor]:
        last, previous, probs = get("last"), get("previous"), get("probs").view(-1, WORDS, OPTIONS)
        asked = (marks(previous - SAY, WORDS)[:, None] @ probs)[:, 0]
        played = torch.stack([marks(OPTION[previous], OPTIONS), Situation(last).legal], 1)
        spoken = torch.stack([asked, probs.sum(1)], 1)
        options = spoken.where(previous[:, None, None] >= SAY, played)
        return {"belief": self.belief(get("belief"), last, options, get("summary"))}

    def note_response(self, get: Get) -> dict[str, Tensor]:
        then, previous = Situation(get("last")), get("previous")
        word, slots = get("said") * (previous[:, None] >= 0), get("slots").view(-1, WORDS, SLOT)
        evidence = self.code.observed(then, self.code.places(then, get("kids")), OPTION[previous])
        slots = slots.where(previous[:, None, None] < 0, self.code.after(slots, evidence, word))
        meanings, summary = self.code.read(slots, counts := get("counts") + word)
        return {"slots": slots, "counts": counts, "meanings": meanings, "summary": summary}

    def follow_trade(self, get: Get) -> dict[str, Tensor]:
        tiles = get("belief").gather(1, AFTER[get("place"), get("other")]) * ~get("new")[:, None]
        return {"belief": tiles.where(torch.arange(len(TILES)) > 0, NEVER)}

    def predict(self, get: Get) -> dict[str, Tensor]:
        places = self.code.places(now := Situation(get("now")), get("kids"))
        return {"probs": self.code.predict(now, places, get("meanings")).softmax(2)}


def responded(last: Tensor, previous: Tensor) -> Tensor:
    """Whether the last step was the partner's response to a word."""
    return (part(last, "word").sum(1) * part(last, "leader")[:, 0] > 0) & (previous >= 0)


class Descent:
    """Muon for the layers' matrices, and Adam for the rest."""

    def __init__(self, *modules: nn.Module) -> None:
        named = list(nn.ModuleList(modules).named_parameters())
        matrices = [p for name, p in named if "weight" in name]
        self.muon = torch.optim.Muon(matrices, weight_decay=0.05)
        self.adam = torch.optim.Adam([p for name, p in named if "weight" not in name])

    def step(self, loss: Tensor, rate: float) -> None:
        loss.backward()
        for optimizer, share in ((self.muon, 1), (self.adam, 0.25)):
            optimizer.param_groups[0]["lr"] = rate * share
            optimizer.step()
            optimizer.zero_grad()


class Games:
    """A watching batch with the listener's memories. It keeps each match's responses for `Code`."""

    def __init__(self, envs: Any, listener: Listener, critic: nn.Module) -> None:
        self.envs, self.listener, self.critic, size = envs, listener, critic, envs.num_envs
        self.memory = {name: torch.zeros(size, width) for name, width in MEMORY.items()}
        self.responses = torch.zeros(size, RESPONSES, FEATURES + KIDS + 1, dtype=torch.int8)
        self.matches: deque[Tensor] = deque(maxlen=20_000)
        self.tiles, self.steps, self.ended = torch.zeros(size, dtype=torch.long), 0, 0
        self.arrive(*envs.reset())

    def arrive(self, observations: np.ndarray, info: dict[str, np.ndarray]) -> Tensor:
        """Take in a step. Returns the beliefs' surprise at the true tiles."""
        self.now, memory = torch.from_numpy(observations), self.memory
        keys = ("previous_action", "acting", "action_mask")
        previous, self.acting, self.masks = (torch.from_numpy(info[key]) for key in keys)
        counts = memory["counts"].sum(1).long()
        rows = (responded(memory["last"], previous) & (counts < RESPONSES)).nonzero()[:, 0]
        seen = 16 * memory["last"][rows], 16 * memory["kids"][rows], OPTION[previous[rows], None]
        self.responses[rows, counts[rows]] = torch.cat(seen, 1).to(torch.int8)  # as sixteenths
        tells, beliefs = self.listener.see(self.now, previous, memory)
        surprise = -beliefs.gather(1, self.tiles[tells, None])
        state = torch.from_numpy(self.envs.state("actor"))
        self.tiles = tile_number(part(state, "goes_to").view(-1, KIDS, KIDS).argmax(2))
        doubt = memory["belief"].gather(1, self.tiles[:, None]).clamp(min=-8) / 4
        own = self.acting[:, None], part(self.now, "leader")[:, :1], counts[:, None].log1p() / 2
        self.state = torch.cat([state, *own, doubt, memory["summary"]], 1)
        return surprise

    def step(self) -> tuple[Tensor, ...]:
        rows, values = self.acting.nonzero()[:, 0], self.critic(self.state)[:, 0]
        needed = ("tile", "probs", "said", "counts", "summary")
        memory = {name: self.memory[name].index_select(0, rows) for name in needed}
        logits = self.listener.actor(self.now.index_select(0, rows), memory)
        log_probs = logits.masked_fill(self.masks[rows] == 0, -50).log_softmax(1)
        noise = torch.rand_like(log_probs).clamp_(1e-9).log_().neg_().log_()
        chosen = (log_probs.detach() - noise).argmax(1)  # a sample, by Gumbel noise
        actions = torch.zeros_like(self.tiles).index_put_((rows,), chosen)
        observations, rewards, dones, _, info = self.envs.step(actions.numpy())
        for row in np.flatnonzero(dones & (info["round"] == 0)):
            self.matches.append(self.responses[row].clone())
            self.ended += 1
            for kept in (self.responses, self.memory["slots"], self.memory["counts"]):
                kept[row] = 0
        self.steps += len(rows)
        own = log_probs.gather(1, chosen[:, None])[:, 0], -(log_probs.exp() * log_probs).sum(1)
        outcome = torch.from_numpy(rewards).float(), torch.from_numpy(dones)
        return *own, rows, values, *outcome, self.arrive(observations, info)

    def loss(self, args: dict[str, Any], entropy_weight: float) -> Tensor:
        """Of a few more steps: actor-critic with generalised advantages, and the true tiles."""
        history = [self.step() for _ in range(args["n_steps"])]
        after, advantage, found = self.critic(self.state)[:, 0].detach(), torch.zeros(()), []
        for log_probs, entropies, rows, values, rewards, dones, surprises in reversed(history):
            later = after + args["gae_lambda"] * advantage
            errors = rewards + args["gamma"] * ~dones * later - values
            after, advantage = values.detach(), errors.detach()
            found.append((errors, advantage[rows], log_probs, entropies, surprises))
        columns = map(torch.cat, zip(*found, strict=True))
        errors, advantages, log_probs, entropies, surprises = columns
        gains = log_probs * (advantages - advantages.mean()) / advantages.std()
        playing = errors.square().mean() - (gains + entropy_weight * entropies).mean()
        return playing + surprises.nanmean()


def learn(job: Any, listener: Listener | None = None) -> Any:
    if unknown := job.hyperparameters.keys() - DEFAULTS.keys():
        raise ValueError(f"unknown hyperparameters: {sorted(unknown)}")
    args: dict[str, Any] = DEFAULTS | job.hyperparameters
    torch.manual_seed(job.seed)
    torch.set_num_threads(job.threads)
    listener, critic = listener or Listener(), mlp(FEATURES + 4 + SUMMARY, 96, 48, 1)
    envs = job.make_vec(args["n_envs"], watch=True, autoreset_mode="SameStep")
    is_generated = np.array([partner.name.startswith("generated") for partner in envs.pool])
    shares = np.where(is_generated, args["generated_share"], 1 - args["generated_share"])
    envs.set_weights(shares / np.where(is_generated, is_generated.sum(), (~is_generated).sum()))
    games = Games(envs, listener, critic)
    playing, coding = Descent(listener.belief, listener.actor, critic), Descent(listener.code)
    for lesson in range(1, LESSONS + 1):
        updates, games.ended = args["code_epochs"] * games.ended // 32, 0
        for update in range(updates):
            matches = [games.matches[n] for n in torch.randint(len(games.matches), (32,))]
            with torch.autocast("cpu", enabled=args["bfloat16"]):
                loss = listener.code.loss(torch.stack(matches))
            coding.step(loss, args["code_lr"] * (LESSONS + 1 - lesson - update / updates) / LESSONS)
        while (left := 1 - games.steps / job.steps) > 1 - lesson / LESSONS:
            loss = games.loss(args, args["entropy"] * (0.2 + 0.8 * left))
            playing.step(loss, args["learning_rate"] * left)
        job.report(games.steps, policy := job.network(listener, sum(MEMORY.values()), watch=True))
    return policy
