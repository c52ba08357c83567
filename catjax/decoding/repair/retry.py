"""Decides whether to search again after a candidate fails, and what the next search changes."""

from catjax.decoding.summary import Summary
from catjax.decoding.verification.requirements import OutputRequirements

# The searches that are tried in turn until one meets the lengths: the lowest log p at which a
# sentence may end, and whether a summary may end without meeting them.
_ATTEMPTS = ((-8.0, False), (-12.0, False), (-float("inf"), False), (-float("inf"), True))
_MAX_BAN_RETRIES = 3
# The reward of a missing required keyword is doubled, within these bounds.
_MIN_BETA, _MAX_BETA = 4.0, 256.0


class Retry:
    """The settings that change between one request's searches, and the best candidate so far.

    `rewards` has the β of each keyword that the search can spell. Without it there is no search,
    and so nothing to retry.
    """

    def __init__(
        self, requirements: OutputRequirements, rewards: dict[str, float] | None = None
    ) -> None:
        self._requirements, self._searches = requirements, rewards is not None
        self.rewards = rewards or {}
        #: The first of the candidates that came closest to the requirements.
        self.best: Summary | None = None
        #: How many searches have failed to meet the lengths, and how many have broken a ban.
        self.length_retries = self.ban_retries = 0
        #: The misspellings of banned names that were seen, as in `Ban.forbidden`.
        self.misspellings: dict[str, str] = {}
        #: Whether the search avoids punctuation that may or may not end a sentence.
        self.bans_ambiguous_ends = False

    @property
    def length_rule(self) -> tuple[float, bool]:
        """The lowest log p of a sentence's end, and whether the lengths may be missed."""
        return _ATTEMPTS[self.length_retries]

    def update(self, top: Summary | None, accepted: Summary | None) -> bool:
        """Takes a search's result, and returns whether to search again with changed settings.

        `top` has the highest score, and `accepted` best meets the requirements.
        """
        requirements = self._requirements
        if top and not requirements.enforces_lengths and requirements.is_too_long(top.summary):
            requirements.enforces_lengths = True
            return True
        if accepted and (not self.best or self._failures(accepted) < self._failures(self.best)):
            self.best = accepted
        if not self._searches:
            return False
        return self._tighten(top, accepted) or bool(accepted and self._raise_rewards(accepted))

    def _tighten(self, top: Summary | None, accepted: Summary | None) -> bool:
        """Changes the constraints if bans or lengths failed, and returns whether it did."""
        requirements = self._requirements
        if accepted and not self.bans_ambiguous_ends and self._is_miscounted(accepted):
            self.bans_ambiguous_ends = True
        elif accepted and not requirements.violations(accepted):
            return False
        elif top and self.ban_retries < _MAX_BAN_RETRIES and requirements.breaks_ban(top.summary):
            self.ban_retries += 1
            self.misspellings |= {f" {x} ": x for x in requirements.ban.misspellings(top.summary)}
        elif requirements.enforces_lengths and self.length_retries + 1 < len(_ATTEMPTS):
            self.length_retries += 1
        else:
            return False
        return True

    def _raise_rewards(self, accepted: Summary) -> bool:
        """Raises the β of each missing required keyword, and returns whether any could rise."""
        low = [k for k in accepted.keywords_missing if self.rewards.get(k, _MAX_BETA) < _MAX_BETA]
        self.rewards |= {k: min(max(2 * self.rewards[k], _MIN_BETA), _MAX_BETA) for k in low}
        return bool(low)

    def _is_miscounted(self, summary: Summary) -> bool:
        """Returns whether the text has other sentences than the search counted."""
        requirements, (_, is_lenient) = self._requirements, self.length_rule
        has_violation = not is_lenient and bool(requirements.violations(summary))
        return bool(requirements.lengths) and (
            has_violation or requirements.has_run_on(summary.summary)
        )

    def _failures(self, summary: Summary) -> tuple[int, int, bool]:
        requirements = self._requirements
        has_run_on = requirements.enforces_lengths and requirements.has_run_on(summary.summary)
        return requirements.violations(summary), len(summary.keywords_missing), has_run_on
