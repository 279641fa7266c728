"""Teaching the screen and the exits to guess the encoder's answer, and deciding when a guess is safe."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.assessment import LEVELS, URGENT_LEVEL
from ...models.encoder.engine import Encoder
from ...models.encoder.network import Packing
from ...models.encoder.tokens import Ints, Tokens
from ...models.urgency.outputs import Floats, odds_from
from ...models.urgency.shortcuts import Audience, Screen
from ...models.urgency.spec import Exit, UrgencySpec

Student = Callable[[Ints], Tensor]
"""From the indices of some texts to its outputs for them."""

# The screen is trusted with a language after this many of its pleas, and a token after this many texts.
_LANGUAGE_PLEAS, _TOKEN_TEXTS = 600, 3
# Fewer pleas than this cannot show that an exit is safe, so there is none.
_MIN_PLEAS = 300
# Each exit may lose this share of the held-out pleas, and then keeps this far below them in log odds,
# because a new disaster's pleas score lower than those of the training data.
_URGENT_LOSS, _URGENT_MARGIN = 0.002, 1.5
_WARNING_LOSS, _WARNING_PRECISION = 0.003, 0.9
# The first layers tell little about a language that training has not shown them.
_STRANGERS_FROM = 4


def _gap(outputs: Tensor, teacher: Tensor) -> Tensor:
    """Probabilities set the top of the ranking right; log odds, the tail where posts leave."""
    levels, wanted = outputs[:, : len(LEVELS)], teacher[:, : len(LEVELS)]
    gap = functional.cross_entropy(levels, wanted.softmax(1))
    for level in (1, URGENT_LEVEL):
        own, theirs = (x[:, level:].logsumexp(1) - x[:, :level].logsumexp(1) for x in (levels, wanted))
        gap = gap + 0.15 * functional.smooth_l1_loss(own, theirs)
    # It is the worst underestimate of a plea that sets an exit's limit.
    gap = gap + 0.5 * ((theirs.clamp_max(0) - own).relu().square() * (theirs > -3)).mean()
    needs = functional.binary_cross_entropy_with_logits(
        outputs[:, len(LEVELS) :], teacher[:, len(LEVELS) :].sigmoid(), reduction="none"
    )
    return gap + 2 * (needs.mean(1) * (1 - wanted.softmax(1)[:, 0])).mean()


def teach(
    module: nn.Module, student: Student, teacher: Floats, rows: Ints, epochs: int, rate: float = 3e-3
) -> None:
    """Train `module`, which `student` runs, to give `teacher`'s outputs for `rows`."""
    random = np.random.default_rng(0)
    batches = [
        b for _ in range(epochs) for b in np.array_split(random.permutation(rows), -(-len(rows) // 128))
    ]
    optimiser = torch.optim.AdamW(module.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, len(batches) + 20, pct_start=0.1)
    module.train()
    for batch in batches:
        _gap(student(batch), torch.from_numpy(teacher[batch])).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    module.eval()


@torch.no_grad()
def guesses(student: Student, rows: Ints) -> Floats:
    return torch.cat([student(part) for part in np.array_split(rows, -(-len(rows) // 1024))]).numpy()


def screen_student(screen: Screen, encoder: Encoder, tokens: Tokens) -> Student:
    """The screen on the CPU, over `tokens`, which has one window for each text."""
    table, rows = encoder.words(tokens.ids)
    distinct, rows = rows.unique(return_inverse=True)
    table = table[distinct].float().cpu()
    numbered = Tokens(rows.cpu().numpy(), tokens.lengths, tokens.owners)

    def student(windows: Ints) -> Tensor:
        part = numbered.take(windows)
        used, places = torch.from_numpy(part.ids).unique(return_inverse=True)
        outputs: Tensor = screen(table[used], places, Packing(part.lengths, table.device))
        return outputs

    return student


def known_tokens(tokens: Tokens, size: int) -> Tensor:
    """`size` bytes, with a bit set for each token that enough of the texts have."""
    pairs = np.unique(np.repeat(np.arange(len(tokens)), tokens.lengths) << 32 | tokens.ids)
    return torch.from_numpy(np.packbits(np.bincount(pairs & 0xFFFFFFFF, minlength=8 * size) >= _TOKEN_TEXTS))


def trusted_languages(of_pleas: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(code for code, count in Counter(of_pleas).items() if count >= _LANGUAGE_PLEAS))


def own_languages(of_held_pleas: Sequence[str]) -> set[str]:
    """Those with enough held-out pleas for rules of their own, which harder languages do not hold back."""
    return {code for code, count in Counter(of_held_pleas).items() if count >= 2 * _MIN_PLEAS}


def safe_exit(
    spec: UrgencySpec, depth: int, language: str, guessed: Floats, levels: Ints, audience: Audience
) -> Exit | None:
    """From a student's `guessed` outputs for texts new to it, and the whole model's `levels` for them."""
    strangers = depth >= _STRANGERS_FROM and not language
    admitted = audience.admitted(language, strangers)
    guessed, levels = guessed[admitted], levels[admitted]
    urgent, some = odds_from(guessed, URGENT_LEVEL), odds_from(guessed, 1)
    if (levels >= URGENT_LEVEL).sum() < _MIN_PLEAS:
        return None
    line = min((voter.line for voter in spec.voters if voter.kind == "encoder"), default=0)
    line -= float(np.log(spec.gravity))  # the least odds at which it flags
    below = min(
        np.quantile(urgent[levels >= URGENT_LEVEL], _URGENT_LOSS), urgent[levels == 3].min(initial=line), line
    )
    below -= _URGENT_MARGIN
    calm = (
        min(np.quantile(some[levels == 1], _WARNING_LOSS), spec.warning)
        if (levels == 1).any()
        else spec.warning
    )
    warning = None
    if depth:  # the screen is too rough to name a warning's needs
        order = np.argsort(-some[urgent < below])
        right = (levels[urgent < below][order] > 0).cumsum() / np.arange(1, len(order) + 1)
        if len(sure := np.flatnonzero(right >= _WARNING_PRECISION)):
            warning = round(max(float(some[urgent < below][order[sure[-1]]]), spec.warning), 2)
    return Exit(
        depth=depth,
        urgent=round(float(below), 2),
        calm=round(float(calm), 2),
        warning=warning,
        strangers=strangers,
        language=language,
    )
