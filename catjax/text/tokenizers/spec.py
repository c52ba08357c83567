"""What a model knows about its tokenizer's ids."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class VocabSpec:
    size: int
    bos_id: int = 1
    eos_id: int = 2
    line_break_id: int = 0
    #: The last ids may be slots, which stand for each article's own unknown words.
    extended: int = 0
    #: What a model reads in place of a slot.
    unknown_id: int = 0

    @property
    def known(self) -> int:
        """How many ids have an embedding."""
        return self.size - self.extended
